package syscat

import (
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// privileges lists those of each kind of object. The one role has them all, so an inquiry only checks what it is given.
var privileges = map[string][]string{
	"table":      {"INSERT", "SELECT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "TRIGGER"},
	"column":     {"INSERT", "SELECT", "UPDATE", "REFERENCES"},
	"any_column": {"INSERT", "SELECT", "UPDATE", "REFERENCES"},
	"sequence":   {"USAGE", "SELECT", "UPDATE"},
	"database":   {"CREATE", "CONNECT", "TEMPORARY", "TEMP"},
	"schema":     {"CREATE", "USAGE"},
	"tablespace": {"CREATE"},
	"function":   {"EXECUTE"},
	"language":   {"USAGE"},
	"type":       {"USAGE"},
	"role":       {"MEMBER", "USAGE", "SET"},
}

func (f functions) privileges() {
	for _, kind := range strings.Fields("table column any_column sequence database schema tablespace function language type role") {
		name, column := either(kind == "role", "pg_has_role", "has_"+kind+"_privilege"), either(kind == "column", " text|int2", "")
		summary := "Whether a role, or the session's, has a privilege. Every role has them all."
		object := either(kind == "role", "name|oid", "text|oid")
		f.add(name+"("+object+column+" text) bool", summary, func(s *Snapshot, args []types.Value) (any, error) { return s.mayUse(kind, args) })
		f.add(name+"(name|oid "+object+column+" text) bool", summary, func(s *Snapshot, args []types.Value) (any, error) {
			if role, isNamed := args[0].(string); isNamed && role != "public" && checkRole(role) != nil {
				return nil, checkRole(role)
			}
			return s.mayUse(kind, args[1:])
		})
	}
	f.add("acldefault(char oid) _aclitem", "The privileges that a kind of object has until they are changed.", func(_ *Snapshot, args []types.Value) (any, error) {
		letters, known := map[int64][2]string{
			'r': {"", "arwdDxt"}, 's': {"", "rwU"}, 'c': {}, 'd': {"Tc", "CTc"}, 'f': {"X", "X"}, 'l': {"U", "U"}, 'L': {"", "rw"},
			'n': {"", "UC"}, 'p': {"", "sA"}, 't': {"", "C"}, 'F': {"", "U"}, 'S': {"", "U"}, 'T': {"U", "U"},
		}[args[0].(int64)]
		if !known {
			return nil, pgerr.New(pgerr.InvalidParameterValue, "unrecognized object type abbreviation: %c", args[0])
		}
		var items []string
		for i, grantee := range []string{"", owner} {
			if letters[i] != "" {
				items = append(items, grantee+"="+letters[i]+"/"+owner)
			}
		}
		return items, nil
	})
	f.rows("aclexplode(_aclitem) grantor:oid grantee:oid privilege_type:text is_grantable:bool", "The privileges in a list, one in a row.", explodeACL)
}

var privilegeLetters = map[rune]string{
	'a': "INSERT", 'r': "SELECT", 'w': "UPDATE", 'd': "DELETE", 'D': "TRUNCATE", 'x': "REFERENCES", 't': "TRIGGER",
	'X': "EXECUTE", 'U': "USAGE", 'C': "CREATE", 'T': "TEMPORARY", 'c': "CONNECT", 's': "SET", 'A': "ALTER SYSTEM",
}

func explodeACL(_ *Snapshot, args []types.Value, add adder) {
	for _, item := range args[0].(*types.ArrayValue).Elems {
		written, _ := item.(string)
		grantee, letters, _ := strings.Cut(written, "=")
		letters, _, _ = strings.Cut(letters, "/")
		for i, letter := range letters {
			if name := privilegeLetters[letter]; name != "" {
				add(row{"grantor": ownerOID, "grantee": either(grantee == "", 0, ownerOID), "privilege_type": name, "is_grantable": strings.HasPrefix(letters[i+1:], "*")})
			}
		}
	}
}

// mayUse takes an object, perhaps a column, and privileges. It is NULL for an OID that nothing has.
func (s *Snapshot) mayUse(kind string, args []types.Value) (any, error) {
	for privilege := range strings.SplitSeq(strings.ToUpper(args[len(args)-1].(string)), ",") {
		bare, _, _ := strings.Cut(strings.TrimSpace(privilege), " WITH ")
		if !slices.Contains(privileges[kind], bare) {
			return nil, pgerr.New(pgerr.InvalidParameterValue, `unrecognized privilege type: "%s"`, args[len(args)-1])
		}
	}
	class := map[string]*types.Type{
		"table": types.RegClass, "column": types.RegClass, "any_column": types.RegClass, "sequence": types.RegClass,
		"function": types.RegProcedure, "type": types.RegType, "schema": types.RegNamespace, "role": types.RegRole,
	}[kind]
	if class == nil {
		return true, nil
	}
	var oid uint32
	var err error
	switch name, isNamed := args[0].(string); {
	case !isNamed:
		oid = uint32(args[0].(int64))
	case kind == "schema":
		oid, err = s.schemaOID(name)
	default:
		oid, err = s.ObjectOID(class.Name, name)
	}
	if err != nil || s.ObjectName(class.Name, oid) == "" {
		return nil, err
	}
	if r := s.relation(int64(oid)); kind == "column" && r != nil && !slices.ContainsFunc(r.attributes(), func(a attribute) bool { return args[1] == a.Name || args[1] == int64(a.ID) }) {
		if _, isNamed := args[1].(string); isNamed {
			return nil, noSuchColumn(r, args[1])
		}
		return nil, nil
	}
	return true, nil
}

func noSuchColumn(r *relation, name any) error {
	return pgerr.New(pgerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, name, r.Name)
}
