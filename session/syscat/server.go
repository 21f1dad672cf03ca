package syscat

import (
	"hash/crc32"
	"maps"
	"slices"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/catalog/registry"
	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

const (
	utf8Encoding = 6
	locale       = "C.UTF-8"
)

func (s *Snapshot) database() string { return s.Env.Session().Database }

func databaseRows(s *Snapshot, add adder) {
	o := s.Catalog.Object(catalog.TheDatabase)
	add(row{
		"oid": o.OID, "datname": s.database(), "datdba": o.OwnedBy(), "datacl": aclCell(s.Catalog, o.Grants),
		"encoding": utf8Encoding, "datlocprovider": 'c', "datallowconn": true, "datconnlimit": -1,
		"dattablespace": defaultTablespace, "datcollate": locale, "datctype": locale, "catalog_name": s.database(),
	})
}

func tablespaceRows(_ *Snapshot, add adder) {
	add(row{"oid": defaultTablespace, "spcname": "pg_default", "spcowner": catalog.FirstRole})
	add(row{"oid": defaultTablespace + 1, "spcname": "pg_global", "spcowner": catalog.FirstRole})
}

var indexMethods = map[string]int{"btree": 403, "hash": 405, "gist": 783, "gin": 2742, "spgist": 4000, "brin": 3580}

func methodRows(_ *Snapshot, add adder) {
	add(row{"oid": heapMethod, "amname": "heap", "amtype": 't'})
	for _, name := range slices.Sorted(maps.Keys(indexMethods)) {
		add(row{"oid": indexMethods[name], "amname": name, "amtype": 'i'})
	}
}

// operatorClassOID is that of a method's one class and its family, which serves all types.
func operatorClassOID(method string) int { return 8000 + indexMethods[method] }

func operatorClassRows(_ *Snapshot, add adder) {
	for _, method := range slices.Sorted(maps.Keys(indexMethods)) {
		add(row{
			"oid": operatorClassOID(method), "opcmethod": indexMethods[method], "opcfamily": operatorClassOID(method),
			"opcname": "default_ops", "opcnamespace": systemNamespace,
			"opcowner": catalog.FirstRole, "opcintype": types.Any.OID, "opcdefault": true,
			"opfmethod": indexMethods[method], "opfname": "default_ops", "opfnamespace": systemNamespace,
			"opfowner": catalog.FirstRole,
		})
	}
}

// namedOID makes up a lasting OID for a pack or its language, below those of what users make.
func namedOID(name string) catalog.OID {
	const first, count = 13100, 3000
	return first + catalog.OID(crc32.ChecksumIEEE([]byte(name))%count)
}

func languageOID(name string) catalog.OID {
	if oid, fixed := map[string]catalog.OID{"internal": 12, "sql": 14, "plpgsql": 13000}[name]; fixed {
		return oid
	}
	return namedOID(name)
}

func languageRows(s *Snapshot, add adder) {
	names := []string{"internal"}
	for _, pack := range s.Registry.On(s.Packs) {
		names = append(names, slices.Sorted(maps.Keys(pack.Languages))...)
	}
	for _, name := range names {
		add(row{
			"oid": languageOID(name), "lanname": name, "lanowner": catalog.FirstRole,
			"lanispl": name != "internal" && name != "sql", "lanpltrusted": catalog.IsOwnLanguage(name),
		})
	}
}

func (p *part) extensionOID() catalog.OID { return namedOID(p.pack.Name) }

func extensionRows(s *Snapshot, add adder) {
	for _, pack := range s.Registry.On(s.Packs) {
		if !slices.Contains(s.Packs, pack.Name) {
			continue
		}
		oid := namedOID(pack.Name)
		if o := s.Catalog.Find(catalog.Extension.Class(), pack.Name, ""); o != nil {
			oid = o.OID
		}
		schema := catalog.OID(systemNamespace)
		if o := s.Catalog.Find(catalog.Schema.Class(), s.Catalog.SchemaOfPack(pack.Name), ""); o != nil {
			schema = o.OID
		}
		add(row{
			"oid": oid, "extname": pack.Name, "extowner": catalog.FirstRole, "extnamespace": schema,
			"extversion": pack.Version, "extrelocatable": pack.Relocatable,
		})
	}
}

func availableRows(s *Snapshot, add adder) {
	for _, pack := range s.Registry.Packs() {
		if pack.Name != registry.CorePack && pack.Name != catalog.ProductSchema {
			add(row{
				"name": pack.Name, "default_version": pack.Version,
				"installed_version": when(slices.Contains(s.Packs, pack.Name), pack.Version), "comment": pack.Description,
				"version": pack.Version, "installed": slices.Contains(s.Packs, pack.Name), "superuser": pack.RunsUserCode,
				"trusted": !pack.RunsUserCode, "relocatable": pack.Relocatable,
			})
		}
	}
}

func settingRows(s *Snapshot, add adder) {
	initial := s.Initial.Describe()
	for i, d := range s.Settings.Describe() {
		add(row{
			"name": d.Name, "setting": d.Value, "unit": when(d.Unit != "", d.Unit),
			"category": either(d.Fixed, "Preset Options", "Client Connection Defaults"), "short_desc": d.Summary,
			"context": either(d.Fixed, "internal", "user"), "vartype": d.Type,
			"source":  either(d.Value == initial[i].Value, "default", "session"),
			"min_val": when(d.Least != "", d.Least), "max_val": when(d.Largest != "", d.Largest),
			"enumvals": when(d.Choices != nil, d.Choices),
			"boot_val": d.Default, "reset_val": initial[i].Value, "pending_restart": false,
		})
	}
}

func ruleRow(rule datetime.Rule) row {
	const microseconds = 1_000_000
	return row{
		"abbrev": rule.Abbrev, "utc_offset": types.IntervalValue{Micros: int64(rule.Offset) * microseconds},
		"is_dst": rule.IsDST,
	}
}

func zoneRows(s *Snapshot, add adder) {
	for _, name := range datetime.ZoneNames() {
		if zone, err := datetime.LoadZone(name); err == nil {
			add(ruleRow(*zone.RuleAt(s.Env.Settings().Now())).with(row{"name": name}))
		}
	}
}

func abbreviationRows(s *Snapshot, add adder) {
	for _, rule := range datetime.Abbreviations(s.Env.Settings().Now()) {
		add(ruleRow(rule))
	}
}
