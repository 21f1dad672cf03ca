// Package ddl analyzes the statements that change the catalog: CREATE, ALTER, DROP, GRANT and their like.
// LOCK, VACUUM and CHECKPOINT are here too, since they take the same locks.
//
// Such a statement becomes a [command.Script]. Each of its steps is analyzed only when those before it have been carried
// out, and gives a change to the catalog, or a query that stores rows. A change may be applied again to a newer snapshot,
// so it must not depend on anything but its [catalog.Editor]. [Analyze] lists the statements.
//
// This package is not API: it may change in any release.
package ddl

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
)

// step analyzes one part of a definition, once those before it have been carried out.
type step func(*query.Analyzer) (command.Command, error)

func scriptOf(a *query.Analyzer, tag string, steps ...step) *command.Script {
	script := &command.Script{Tag: tag}
	for _, s := range steps {
		script.Steps = append(script.Steps, func(ctx command.Context) (command.Command, error) {
			ctx.Params = a.Params
			return s(query.New(ctx, a.Statement))
		})
	}
	return script
}

// analysis is the function that analyzes one kind of statement.
type analysis[N any] = func(*query.Analyzer, N) (command.Command, error)

// outsideBlockIf is [later] for a statement that, in one of its forms, cannot run in a transaction block.
func outsideBlockIf[N any](
	isThatForm bool, a *query.Analyzer, tag string, n N, analyze analysis[N],
) (command.Command, error) {
	script, err := later(a, tag, n, analyze)
	script.(*command.Script).RefusesBlock = isThatForm
	return script, err
}

// later returns a script that analyzes the statement when it runs.
func later[N any](a *query.Analyzer, tag string, n N, analyze analysis[N]) (command.Command, error) {
	return scriptOf(a, tag, func(a *query.Analyzer) (command.Command, error) { return analyze(a, n) }), nil
}

func objectKind(t pg.ObjectType) string {
	name := strings.TrimPrefix(t.String(), "OBJECT_")
	return strings.NewReplacer("_EXT", "S", "_", " ", "MATVIEW", "MATERIALIZED VIEW", "TS", "TEXT SEARCH ",
		"FDW", "FOREIGN DATA WRAPPER", "OPCLASS", "OPERATOR CLASS", "OPFAMILY", "OPERATOR FAMILY",
		"LARGEOBJECT", "LARGE OBJECT", "FOREIGN_SERVER", "SERVER").Replace(name)
}

func grantWord(isGrant bool) string {
	if isGrant {
		return "GRANT"
	}
	return "REVOKE"
}

// Analyze returns the script of a statement that changes the catalog.
// As in PostgreSQL, the statement is analyzed only when it runs.
func Analyze(a *query.Analyzer, node *pg.Node) (command.Command, error) {
	switch n := syntax.Unwrap(node).Interface().(type) {
	case *pg.CreateStmt:
		return later(a, "CREATE TABLE", n, createTable)
	case *pg.CreateTableAsStmt:
		return CreateTableAs(a, n)
	case *pg.RefreshMatViewStmt:
		return later(a, "REFRESH MATERIALIZED VIEW", n, refresh)
	case *pg.List:
		return inTurn(a, n.Items), nil
	case *pg.ViewStmt:
		return later(a, "CREATE VIEW", n, createView)
	case *pg.CreateSchemaStmt:
		return later(a, "CREATE SCHEMA", n, createSchema)
	case *pg.IndexStmt:
		return outsideBlockIf(n.Concurrent, a, "CREATE INDEX", n, createIndex)
	case *pg.CreateTrigStmt:
		return later(a, "CREATE TRIGGER", n, createTrigger)
	case *pg.CreatePolicyStmt:
		return later(a, "CREATE POLICY", n, createPolicy)
	case *pg.AlterPolicyStmt:
		return later(a, "ALTER POLICY", n, alterPolicy)
	case *pg.CreateSeqStmt:
		return later(a, "CREATE SEQUENCE", n, createSequence)
	case *pg.AlterSeqStmt:
		return later(a, "ALTER SEQUENCE", n, alterSequence)
	case *pg.AlterTableStmt:
		isConcurrent := n.Cmds[0].GetAlterTableCmd().Def.GetPartitionCmd().GetConcurrent()
		return outsideBlockIf(isConcurrent, a, "ALTER "+objectKind(n.Objtype), n, alterTable)
	case *pg.TruncateStmt:
		return later(a, "TRUNCATE TABLE", n, truncate)
	case *pg.VacuumStmt:
		if n.IsVacuumcmd {
			return outsideBlockIf(true, a, "VACUUM", n, vacuum)
		}
		return later(a, "ANALYZE", n, vacuum)
	case *pg.ReindexStmt:
		return later(a, "REINDEX", n, reindex)
	case *pg.CompositeTypeStmt:
		return later(a, "CREATE TYPE", n, createComposite)
	case *pg.CreateEnumStmt:
		return later(a, "CREATE TYPE", n, createEnum)
	case *pg.AlterEnumStmt:
		return later(a, "ALTER TYPE", n, alterEnum)
	case *pg.CreateDomainStmt:
		return later(a, "CREATE DOMAIN", n, createDomain)
	case *pg.AlterDomainStmt:
		return later(a, "ALTER DOMAIN", n, alterDomain)
	case *pg.CreateFunctionStmt:
		return later(a, "CREATE "+strings.ToUpper(string(routineKind(n))), n, createFunction)
	case *pg.AlterFunctionStmt:
		return later(a, "ALTER "+objectKind(n.Objtype), n, alterFunction)
	case *pg.DefineStmt:
		return later(a, "CREATE "+objectKind(n.Kind), n, createFromOptions)
	case *pg.AlterTSConfigurationStmt:
		return later(a, "ALTER TEXT SEARCH CONFIGURATION", n, alterSearchConfig)
	case *pg.AlterTSDictionaryStmt:
		return later(a, "ALTER TEXT SEARCH DICTIONARY", n, alterSearchDictionary)
	case *pg.CreateStatsStmt:
		return later(a, "CREATE STATISTICS", n, createStatistics)
	case *pg.AlterStatsStmt:
		return later(a, "ALTER STATISTICS", n, alterStatistics)
	case *pg.ClusterStmt:
		return outsideBlockIf(n.Relation == nil, a, "CLUSTER", n, cluster)
	case *pg.CreateOpClassStmt:
		return later(a, "CREATE OPERATOR CLASS", n, createOperatorClass)
	case *pg.AlterCollationStmt:
		return later(a, "ALTER COLLATION", n, refreshCollation)
	case *pg.CreateCastStmt:
		return later(a, "CREATE CAST", n, createCast)
	case *pg.CreateExtensionStmt:
		return later(a, "CREATE EXTENSION", n, createExtension)
	case *pg.DropStmt:
		return outsideBlockIf(n.Concurrent, a, "DROP "+objectKind(n.RemoveType), n, drop)
	case *pg.RenameStmt:
		return later(a, "ALTER "+renamedKind(n), n, rename)
	case *pg.AlterObjectSchemaStmt:
		return later(a, "ALTER "+objectKind(n.ObjectType), n, setSchema)
	case *pg.LockStmt:
		script, _ := later(a, "LOCK TABLE", n, lockTables)
		script.(*command.Script).NeedsBlock = true
		return script, nil
	case *pg.CheckPointStmt:
		return later(a, "CHECKPOINT", n, func(a *query.Analyzer, _ *pg.CheckPointStmt) (command.Command, error) {
			return nil, a.Privileges.NeedSuperuser("run CHECKPOINT") // a commit lasts once it is acknowledged
		})
	case *pg.CreateRoleStmt:
		return later(a, "CREATE ROLE", n, createRole)
	case *pg.AlterRoleStmt:
		return later(a, "ALTER ROLE", n, alterRole)
	case *pg.AlterRoleSetStmt:
		return later(a, "ALTER ROLE", n, alterRoleSettings)
	case *pg.AlterDatabaseSetStmt:
		return later(a, "ALTER DATABASE", n, alterDatabaseSettings)
	case *pg.DropRoleStmt:
		return later(a, "DROP ROLE", n, dropRole)
	case *pg.GrantStmt:
		return later(a, grantWord(n.IsGrant), n, grant)
	case *pg.GrantRoleStmt:
		return later(a, grantWord(n.IsGrant)+" ROLE", n, grantRole)
	case *pg.AlterDefaultPrivilegesStmt:
		return later(a, "ALTER DEFAULT PRIVILEGES", n, alterDefaultPrivileges)
	case *pg.AlterOwnerStmt:
		return later(a, "ALTER "+objectKind(n.ObjectType), n, alterOwner)
	case *pg.ReassignOwnedStmt:
		return later(a, "REASSIGN OWNED", n, reassignOwned)
	case *pg.DropOwnedStmt:
		return later(a, "DROP OWNED", n, dropOwned)
	case *pg.CommentStmt:
		return later(a, "COMMENT", n, comment)
	}
	return nil, syntax.Unsupported(node)
}

// The parser's marks for a relation's persistence.
const temp, unlogged = "t", "u"
