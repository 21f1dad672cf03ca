package settings

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/internal/values/textsearch"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// reader checks a value, notes what the server needs of it in v, and returns its usual spelling.
type reader func(v *Values, value string) (string, error)

type definition struct {
	name, initial string
	read          reader // nil if it cannot be changed
	summary       string
}

// reported are sent to the client when they change.
var reported = []string{
	"application_name", "client_encoding", "datestyle", "default_transaction_read_only", "in_hot_standby", "integer_datetimes",
	"intervalstyle",
	"is_superuser", "server_encoding", "server_version", "session_authorization", "standard_conforming_strings", "timezone",
}

var isolationLevels = []string{"read uncommitted", "read committed", "repeatable read", "serializable"}

// noEffect describes the settings of PostgreSQL that clients set, and that change no result.
const noEffect = "Accepted for PostgreSQL's clients. It has no effect."

var definitions = index([]definition{
	{"pgspark.packs", "postgres", readPacks, "The packs that are on, in the order in which they are tried."},
	{"pgspark.dialect", "postgres", readDialect, "The SQL that queries are written in: postgres, spark or trino."},
	{"pgspark.engine", "auto", choice(func(v *Values, i int) { v.OnSpark = i == 2 }, "auto", "local", "spark"),
		"Where queries run, if the server was started with --spark."},
	{"pgspark.spark_threshold", "10GB", quantity(kilobytes, nil),
		"The size of files from which the engine auto sends a query to Spark."},
	{"pgspark.batch_functions", "on", boolean(func(v *Values, on bool) { v.BatchFunctions = on }),
		"Run functions in PL/pgSQL over whole batches, where they have no effects."},
	{"pgspark.codegen", "on", boolean(func(v *Values, on bool) { v.Codegen = on }),
		"Compile expressions. Off, they are interpreted a row at a time."},
	{"pgspark.optimizer", "on", boolean(func(v *Values, on bool) { v.Optimizer = on }),
		"Optimize plans. Off, they run as they are written."},
	{"pgspark.threads", "0", integer(0, 1024, func(v *Values, n int) { v.Threads = n }),
		"The most workers of a query, if fewer than --threads. 0 is no limit."},
	{"pgspark.batch_size", "2048", integer(1, 2048, func(v *Values, n int) { v.BatchSize = n }), "The rows in a batch."},
	{
		"pgspark.operator_memory", "0", quantity(kilobytes, func(v *Values, n int) { v.OperatorMemory = int64(n) << 10 }),
		"What an operator holds before it spills to disk. 0 is its fair share of --memory-limit.",
	},

	{"TimeZone", "UTC", readZone, "The zone in which times are read and shown."},
	{"DateStyle", "ISO, MDY", readDateStyle, "How dates are shown, and the order of their fields."},
	{"IntervalStyle", "postgres", readIntervalStyle, "How intervals are shown."},
	{"extra_float_digits", "1", integer(-15, 3, func(v *Values, n int) { v.Types.ExtraFloatDigits = n }),
		"Above 0, floats are shown exactly."},
	{"bytea_output", "hex", choice(func(v *Values, i int) { v.Types.EscapeBytea = i == 1 }, "hex", "escape"),
		"How binary data is shown."},
	{"search_path", `"$user", public`, readSearchPath, "The schemas in which names are looked up."},
	{"statement_timeout", "0", duration(func(v *Values) *time.Duration { return &v.Timeout }),
		"The longest that a statement may run. 0 is no limit."},
	{"lock_timeout", "0", duration(func(v *Values) *time.Duration { return &v.LockTimeout }),
		"The longest that a statement may wait for a lock. 0 is no limit."},
	{"deadlock_timeout", "1s", duration(func(*Values) *time.Duration { return new(time.Duration) }), noEffect},
	{"idle_session_timeout", "0", duration(func(v *Values) *time.Duration { return &v.IdleTimeout }),
		"The longest that a session may be idle outside a transaction. 0 is no limit."},
	{"idle_in_transaction_session_timeout", "0", duration(func(v *Values) *time.Duration { return &v.IdleTransactionTimeout }),
		"The longest that a transaction may be idle. 0 is no limit."},
	{"role", "none", anyText, "The role that SET ROLE chose."},
	{"session_authorization", "postgres", anyText, "The session's role."},
	{"password_encryption", "scram-sha-256", only("scram-sha-256", choice(nil, "md5", "scram-sha-256")),
		"How passwords are stored."},
	{"application_name", "", printableName, "The client's name."},
	{"client_encoding", "UTF8", readEncoding, "The client's character set."},
	{"client_min_messages", "notice", choice(func(v *Values, i int) { v.leastSeverity = i },
		"debug5", "debug4", "debug3", "debug2", "debug1", "log", "notice", "warning", "error"),
		"The least important messages that are sent."},
	{"transaction_isolation", "read committed", choice(func(v *Values, i int) { v.KeepsSnapshot = i > 1 }, isolationLevels...),
		"This transaction's isolation level."},
	{"transaction_read_only", "off", boolean(func(v *Values, on bool) { v.ReadOnly = on }),
		"Whether this transaction may not write."},
	{"transaction_deferrable", "off", boolean(nil), noEffect},
	{"default_transaction_isolation", "read committed", choice(nil, isolationLevels...),
		"The isolation level of new transactions."},
	{"default_transaction_read_only", "off", boolean(nil), "Whether new transactions may not write."},
	{"default_transaction_deferrable", "off", boolean(nil), noEffect},

	{"standard_conforming_strings", "on", only("on", boolean(nil)), "Backslashes in strings stand for themselves."},
	{"array_nulls", "on", only("on", boolean(nil)), "NULL in an array's text is a NULL element."},
	{"transform_null_equals", "off", only("off", boolean(nil)), "x = NULL is NULL."},
	{"timezone_abbreviations", "Default", only("Default", anyText), "The set of zone abbreviations."},
	{"lc_monetary", "C.UTF-8", readLocale, "The locale of amounts of money."},
	{"lc_numeric", "C.UTF-8", readLocale, "The locale of numbers."},
	{"lc_time", "C.UTF-8", readLocale, "The locale of dates and times."},
	{"lc_messages", "C.UTF-8", anyText, noEffect},

	{"server_version", "16.4", nil, "The version of PostgreSQL that the server answers as."},
	{"server_version_num", "160004", nil, "That version as a number."},
	{"server_encoding", "UTF8", nil, "The server's character set."},
	{"integer_datetimes", "on", nil, "Times are held as integers."},
	{"in_hot_standby", "off", nil, "The server is no standby."},
	{"is_superuser", "on", nil, "Whether the role may do everything."},
	{"max_connections", "0", nil, "The most sessions of clients, from --max-connections."},
	{"ssl", "off", nil, "Whether the server offers TLS."},
	{"max_identifier_length", "63", nil, "The longest name, in bytes."},
	{"max_function_args", "100", nil, "The most arguments of a function."},
	{"max_index_keys", "32", nil, "The most columns of a key."},
	{"block_size", "8192", nil, "The bytes in a page, which pg_class counts sizes in."},
	{"data_checksums", "off", nil, "PostgreSQL's checksums of pages do not apply."},

	{"default_table_access_method", "heap", only("heap", anyText), "The one way in which tables are stored."},
	{"default_tablespace", "", only("", anyText), "There are no other tablespaces."},
	{"default_with_oids", "off", only("off", boolean(nil)), "Rows have no OIDs."},
	{"quote_all_identifiers", "off", only("off", boolean(nil)), "Definitions quote only the names that need it."},
	{"transaction_timeout", "0", only("0", quantity(milliseconds, nil)), "The dumps of later releases set it to 0."},
	{"xmloption", "content", choice(nil, "content", "document"), noEffect},
	{"synchronous_commit", "on", anyText, noEffect},
	{"default_text_search_config", "pg_catalog.english", readSearchConfig,
		"The language of text search, where a call names none."},
	{"session_replication_role", "origin",
		choice(func(v *Values, i int) { v.IsReplica = i == 1 }, "origin", "replica", "local"),
		"A replica fires only the triggers that are enabled for it, and ignores foreign keys."},
	{"plpgsql.variable_conflict", "error", choice(nil, "error", "use_variable", "use_column"),
		"What a name means that is both a variable's and a column's."},
	{"plpgsql.check_asserts", "on", boolean(nil), "Whether ASSERT checks its condition."},
	{"plpgsql.print_strict_params", "off", boolean(nil), "Whether an error of INTO STRICT shows the parameters."},
	{"plpgsql.extra_warnings", "none", readExtraChecks, "The doubtful things in PL/pgSQL that give a warning."},
	{"plpgsql.extra_errors", "none", readExtraChecks, "The doubtful things in PL/pgSQL that give an error."},
	{"row_security", "on", boolean(nil), "Off, a statement fails where a policy would hide rows from it."},
	{"check_function_bodies", "on", boolean(nil), "Whether CREATE FUNCTION looks at a body that is a string."},
}, tuning())

func index(lists ...[]definition) map[string]definition {
	byKey := map[string]definition{}
	for _, d := range slices.Concat(lists...) {
		byKey[strings.ToLower(d.name)] = d
	}
	return byKey
}

func duration(field func(*Values) *time.Duration) reader {
	return quantity(milliseconds, func(v *Values, n int) { *field(v) = time.Duration(n) * time.Millisecond })
}

// printableName cuts a name to length, and writes each byte that is not printable ASCII as an escape.
func printableName(_ *Values, value string) (string, error) {
	cut, _ := types.Name.Codec.ParseValue(value, nil)
	var printable []byte
	for _, b := range []byte(cut.(string)) {
		if b < ' ' || b > '~' {
			printable = fmt.Appendf(printable, `\x%02x`, b)
		} else {
			printable = append(printable, b)
		}
	}
	return string(printable), nil
}

func readPacks(v *Values, value string) (_ string, err error) {
	v.Packs, err = splitNames(value)
	return value, err
}

func readDialect(v *Values, value string) (string, error) {
	v.Dialect = strings.ToLower(value)
	return v.Dialect, nil
}

func readSearchPath(v *Values, value string) (_ string, err error) {
	v.SearchPath, err = splitNames(value)
	return value, err
}

func readZone(v *Values, value string) (_ string, err error) {
	if v.Types.Zone, err = datetime.LoadZone(value); err != nil {
		return "", err
	}
	return v.Types.Zone.Name(), nil
}

func readDateStyle(v *Values, value string) (_ string, err error) {
	v.Types.DateStyle, err = datetime.ParseDateStyle(value, v.Types.DateStyle)
	return v.Types.DateStyle.String(), err
}

func readIntervalStyle(v *Values, value string) (_ string, err error) {
	v.tell(func(d *Description) {
		d.Type, d.Choices = "enum", []string{"postgres", "postgres_verbose", "sql_standard", "iso_8601"}
	})
	v.Types.IntervalStyle, err = datetime.ParseIntervalStyle(value)
	return v.Types.IntervalStyle.String(), err
}

// readEncoding takes the encodings that need no conversion.
func readEncoding(_ *Values, value string) (string, error) {
	switch strings.ToUpper(strings.NewReplacer("-", "", "_", "", "'", "").Replace(value)) {
	case "UTF8", "UNICODE":
		return "UTF8", nil
	case "SQLASCII":
		return "SQL_ASCII", nil
	}
	return "", pgerr.Unsupported("the client encoding %s", value)
}

func readLocale(_ *Values, value string) (string, error) {
	if !slices.Contains([]string{"C", "POSIX", "C.UTF-8", "C.utf8"}, value) {
		return "", errors.New("the only locale is C")
	}
	return value, nil
}

// readSearchConfig leaves a name that is not built in for the session to look up.
func readSearchConfig(_ *Values, value string) (string, error) {
	if config, err := textsearch.ConfigNamed(value); err == nil {
		return "pg_catalog." + config.Name, nil
	}
	return value, nil
}

func readExtraChecks(_ *Values, value string) (string, error) {
	checks := []string{"all", "none", "shadowed_variables", "too_many_rows", "strict_multi_assignment"}
	for name := range strings.SplitSeq(value, ",") {
		if _, err := choice(nil, checks...)(&Values{}, strings.TrimSpace(name)); err != nil {
			return "", err
		}
	}
	return strings.ToLower(value), nil
}
