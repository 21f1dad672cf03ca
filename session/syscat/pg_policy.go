package syscat

import (
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/catalog"
)

var policyLetters = map[string]byte{"all": '*', "select": 'r', "insert": 'a', "update": 'w', "delete": 'd'}

func policyRows(s *Snapshot, add adder) {
	for _, o := range s.Catalog.OfKind(catalog.Policy) {
		p := o.Policy()
		add(row{
			"oid": o.OID, "polname": o.Name, "polrelid": o.Owner, "polcmd": policyLetters[p.Command],
			"polpermissive": !p.Restrictive, "polroles": p.Roles,
			"polqual":      when(p.Text != nil, node{policyNode, o.OID, 0}.String()),
			"polwithcheck": when(p.Check != nil, node{policyNode, o.OID, 1}.String()),
		})
	}
}

// policyText returns that of USING for 0 and that of WITH CHECK for 1, or nil.
func (s *Snapshot) policyText(o *catalog.Object, number int, pretty bool) any {
	kept := either(number == 0, o.Policy().Text, o.Policy().Check)
	if kept == nil {
		return nil
	}
	return s.expression(kept, s.Catalog.Object(o.Owner), pretty)
}

func policyListRows(s *Snapshot, add adder) {
	for _, o := range s.Catalog.OfKind(catalog.Policy) {
		p, table := o.Policy(), s.Catalog.Object(o.Owner)
		var roles []string
		for _, role := range p.Roles {
			roles = append(roles, either(role == catalog.Public, "public", s.Catalog.RoleName(role)))
		}
		add(row{
			"schemaname": table.Schema, "tablename": table.Name, "policyname": o.Name,
			"permissive": either(p.Restrictive, "RESTRICTIVE", "PERMISSIVE"), "cmd": strings.ToUpper(p.Command),
			"roles": slices.Sorted(slices.Values(roles)), "qual": s.policyText(o, 0, false),
			"with_check": s.policyText(o, 1, false),
		})
	}
}

func (d dependencies) ofPolicy(o *catalog.Object) {
	self := addressOf(o)
	d.link(self, address{class: "pg_class", oid: o.Owner}, 'a')
	d.onText(self, o.Policy().Text, 0)
	d.onText(self, o.Policy().Check, 0)
}
