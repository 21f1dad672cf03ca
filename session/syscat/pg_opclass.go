package syscat

import (
	"github.com/pgsparkd/pgsparkd/catalog"
)

// The one operator and the one function of a class made with SQL have the class's own OID.

func allClassRows(s *Snapshot, add adder) {
	operatorClassRows(s, add)
	for _, o := range s.Catalog.OfKind(catalog.OperatorClass) {
		add(row{
			"oid": o.OID, "opcmethod": indexMethods["hash"], "opcname": o.Name, "opcowner": o.OwnedBy(),
			"opcnamespace": s.parts()[1].namespace(o.Schema), "opcintype": s.parts()[1].oidOf(o.OperatorClass().Type),
		})
	}
}

func classOperatorRows(s *Snapshot, add adder) {
	for _, o := range s.Catalog.OfKind(catalog.OperatorClass) {
		t := s.parts()[1].oidOf(o.OperatorClass().Type)
		equals, _ := s.operatorOID("=("+s.typeNames([]catalog.OID{t, t})+")", true)
		add(row{
			"oid": o.OID, "amoplefttype": t, "amoprighttype": t, "amopstrategy": 1, "amoppurpose": 's',
			"amopopr": equals, "amopmethod": indexMethods["hash"],
		})
	}
}

func classFunctionRows(s *Snapshot, add adder) {
	for _, o := range s.Catalog.OfKind(catalog.OperatorClass) {
		t := s.parts()[1].oidOf(o.OperatorClass().Type)
		hash := o.OperatorClass().Hash
		add(row{"oid": o.OID, "amproclefttype": t, "amprocrighttype": t, "amprocnum": 2, "amproc": hash})
	}
}
