package integration

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

func (p *process) logIn(t *testing.T, role, password, options string) (*pgx.Conn, error) {
	conn, err := pgx.Connect(t.Context(), "postgres://"+role+":"+password+"@"+p.address+"/postgres?"+options)
	if err == nil {
		t.Cleanup(func() { _ = conn.PgConn().Conn().Close() })
	}
	return conn, err
}

func (p *process) as(t *testing.T, role, password string) *pgx.Conn {
	t.Helper()
	conn, err := p.logIn(t, role, password, "")
	if err != nil {
		t.Fatal(err)
	}
	return conn
}

func (p *process) wantLogin(t *testing.T, role, password, options, want string) {
	t.Helper()
	if _, err := p.logIn(t, role, password, options); !strings.Contains(describeError(err), want) {
		t.Errorf("%s with %q and %q: got %v, want %s", role, password, options, err, want)
	}
}

// writeCertificate makes a self-signed one for 127.0.0.1.
func writeCertificate(t *testing.T, dir string, curve elliptic.Curve) (certFile, keyFile string) {
	t.Helper()
	key, err := ecdsa.GenerateKey(curve, rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "127.0.0.1"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	certificate, certErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, keyErr := x509.MarshalPKCS8PrivateKey(key)
	certFile, keyFile = filepath.Join(dir, "server.crt"), filepath.Join(dir, "server.key")
	if err := errors.Join(certErr, keyErr,
		os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600),
		os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600)); err != nil {
		t.Fatal(err)
	}
	return certFile, keyFile
}

func TestClientsLogInWithSCRAMOverVerifiedTLS(t *testing.T) {
	t.Setenv("PGSPARKD_PASSWORD", "first")
	cert, key := writeCertificate(t, t.TempDir(), elliptic.P256())
	stranger, _ := writeCertificate(t, t.TempDir(), elliptic.P256())
	p := launch(t, "--tls-cert", cert, "--tls-key", key, "--require-tls")
	wantText(t, p.as(t, "postgres", "first"), "CREATE USER analyst PASSWORD 'sésame ouvre-toi'", "")
	for name, client := range map[string]func(*testing.T) []string{
		"psql": func(t *testing.T) []string { return postgresProgram(t, "psql", "-Xwtc", "SELECT current_user") },
		"jdbc": func(t *testing.T) []string { return append(jdbcClient(t), "login") },
		"odbc": func(t *testing.T) []string { return append(pythonClient(t, "odbc"), "login") },
	} {
		t.Run(name, func(t *testing.T) {
			right := append(p.target("postgres"), "PGUSER=analyst", "PGPASSWORD=sésame ouvre-toi", "PGSSLMODE=verify-full",
				"PGSSLROOTCERT="+cert, "PGCHANNELBINDING=require")
			if output := right.run(t, client(t), ""); !strings.Contains(output, "analyst") {
				t.Errorf("logged in as %s", output)
			}
			for wrong, want := range map[string]string{"PGPASSWORD=x": "password authentication failed", "PGSSLROOTCERT=" +
				stranger: "SSL", "PGSSLMODE=disable": "only encrypted"} {
				if _, err := append(right, wrong).try(t, client(t), ""); err == nil ||
					!strings.Contains(strings.ReplaceAll(err.Error(), "PGSSL", ""), want) {
					t.Errorf("with %s: %v", wrong, err)
				}
			}
		})
	}
}

func TestCertificateIsReloaded(t *testing.T) {
	t.Setenv("PGSPARKD_PASSWORD", "first")
	dir := t.TempDir()
	cert, key := writeCertificate(t, dir, elliptic.P256())
	p := launch(t, "--tls-cert", cert, "--tls-key", key)
	verified := "sslmode=verify-full&channel_binding=require&sslrootcert=" + cert
	open, err := p.logIn(t, "postgres", "first", verified)
	if err != nil {
		t.Fatal(err)
	}
	p.wantLogin(t, "postgres", "first", "sslmode=disable", "<nil>")

	writeCertificate(t, dir, elliptic.P384()) // whose signature has another hash
	p.wantLogin(t, "postgres", "first", verified, "certificate")
	_ = p.Process.Signal(syscall.SIGHUP)
	p.awaitLog(t, "reloaded the certificate")
	p.wantLogin(t, "postgres", "first", verified, "<nil>")

	if err := os.WriteFile(key, []byte("half a key"), 0o600); err != nil {
		t.Fatal(err)
	}
	_ = p.Process.Signal(syscall.SIGHUP)
	p.awaitLog(t, "was not reloaded")
	p.wantLogin(t, "postgres", "first", verified, "<nil>")
	wantText(t, open, "SELECT ssl, version, current_setting('ssl') FROM pg_stat_ssl WHERE pid = pg_backend_pid()",
		"t|TLSv1.3|on")
}

func TestWhoGetsIn(t *testing.T) {
	t.Setenv("PGSPARKD_PASSWORD", "first")
	p := launch(t)
	admin := p.as(t, "postgres", "first")
	wantText(t, admin,
		`CREATE USER ann PASSWORD 'a' CONNECTION LIMIT 1; CREATE USER bare; CREATE USER late PASSWORD 'a' VALID UNTIL '2020-01-01'; CREATE ROLE team PASSWORD 'a';
		CREATE USER barred PASSWORD 'a'; REVOKE CONNECT ON DATABASE postgres FROM PUBLIC; GRANT CONNECT ON DATABASE postgres TO ann`, "")
	p.wantLogin(t, "ann", "a", "options=-c%20role%3Dpostgres", "42501")
	p.wantLogin(t, "ann", "a", "options=-c%20session_authorization%3Dpostgres", "42501")
	p.wantLogin(t, "team", "a", "", "28000")
	p.wantLogin(t, "barred", "a", "", "42501")
	ann := p.as(t, "ann", "a")
	p.wantLogin(t, "ann", "a", "", "53300")
	wantText(t, ann, "SET SESSION AUTHORIZATION postgres", "42501")
	if shown := ann.PgConn().ParameterStatus("is_superuser"); shown != "off" {
		t.Errorf("is_superuser is %s", shown)
	}
	for role, password := range map[string]string{"ann": "wrong", "nobody": "a", "bare": "a", "late": "a", "team": "wrong"} {
		_, err := p.logIn(t, role, password, "")
		want := pgconn.PgError{
			Severity: "FATAL", SeverityUnlocalized: "FATAL", Code: "28P01",
			Message: `password authentication failed for user "` + role + `"`,
		}
		if got, ok := errors.AsType[*pgconn.PgError](err); !ok || *got != want {
			t.Errorf("%s: %v", role, err)
		}
	}
}

func TestRolesLastAndThePasswordAtStartIsTheWayBackIn(t *testing.T) {
	var p *process
	data := t.TempDir()
	restart := func(password string, paths ...string) {
		if p != nil {
			_ = p.Process.Kill()
			_ = p.Wait()
		}
		t.Setenv("PGSPARKD_PASSWORD", password)
		p = launch(t, append([]string{"--data", data}, paths...)...)
	}
	restart("first", "examples/shop")
	wantText(t, p.as(t, "postgres", "first"), `CREATE USER ann PASSWORD 'a'; GRANT SELECT (name) ON customers TO ann;
		ALTER DATABASE postgres SET timezone = 'Asia/Tokyo'; ALTER DATABASE postgres SET app.x = 'all'; ALTER ROLE ann SET app.x = 'own'; ALTER ROLE ann SET pgspark.packs = presto, postgres;
		ALTER ROLE postgres PASSWORD 'forgotten' NOLOGIN`, "")

	restart("") // without the files, too
	p.wantLogin(t, "postgres", "", "", "28P01")
	p.wantLogin(t, "postgres", "forgotten", "", "28000")

	restart("second", "examples/shop")
	p.wantLogin(t, "postgres", "forgotten", "", "28P01")
	p.wantLogin(t, "postgres", "second", "", "<nil>")
	ann := p.as(t, "ann", "a")
	wantText(t, ann, "SET app.x = 'set'; RESET ALL; SELECT count(name), current_setting('timezone'), current_setting('app.x'), to_base(255, 16) FROM customers", "8|Asia/Tokyo|own|ff")
	wantText(t, ann, "SELECT born FROM customers", "42501")
	wantText(t, ann, "SELECT count(*) FROM orders", "42501")
}

func TestPasswordsAreNeverShown(t *testing.T) {
	t.Setenv("PGSPARKD_PASSWORD", "hush0")
	p := launch(t, "--log-level", "debug")
	admin, watcher := p.as(t, "postgres", "hush0"), p.as(t, "postgres", "hush0")
	for _, sql := range []string{
		"CREATE USER ann PASSWORD 'hush1'", "alter\nrole ann with encrypted /* x */ password $$hush2$$", "ALTER USER ann PASSWORD = 'hush3'", `SELECT 1; CREATE ROLE x PASSWORD "hush4`,
	} {
		textOf(t, admin, sql)
		_, _ = admin.Exec(t.Context(), sql, pgx.QueryExecModeExec)
		if shown := textOf(t, watcher, "SELECT a::text FROM pg_stat_activity a UNION ALL SELECT r::text FROM pg_authid r UNION ALL SELECT s::text FROM pg_settings s"); strings.Contains(shown, "hush") || !strings.Contains(shown, "********") {
			t.Errorf("after %s:\n%s", sql, shown)
		}
	}
	p.wantLogin(t, "ann", "hush5", "", "28P01")
	p.wantLogin(t, "ann", "hush2", "", "<nil>")
	if log := p.awaitLog(t, "28P01"); strings.Contains(log, "hush") || !strings.Contains(log, "CREATE USER ann") {
		t.Error(log)
	}
}

func TestPsqlSetsAPassword(t *testing.T) {
	t.Setenv("PGSPARKD_PASSWORD", "first")
	p := launch(t)
	// Without a terminal, psql reads the password from its input. It sends only the verifier.
	append(p.target("postgres"), "PGPASSWORD=first").
		run(t, append([]string{"setsid", "--wait"},
			postgresProgram(t, "psql", "-X", "-c", "CREATE USER ann", "-c", `\password ann`)...), "chosen\nchosen\n")
	p.wantLogin(t, "ann", "chosen", "", "<nil>")
}

func TestWhatIsForSuperusers(t *testing.T) {
	p := launch(t, "--data", t.TempDir(), "--packs", "postgres,python", "examples/shop")
	admin := p.connect(t)
	wantText(t, admin,
		"CREATE ROLE dashboard LOGIN IN ROLE pg_read_all_data; CREATE USER other; GRANT CREATE ON SCHEMA public TO dashboard; CREATE TEMP TABLE private (n int)", "")
	dashboard, other := p.as(t, "dashboard", ""), p.as(t, "other", "")
	wantText(t, dashboard, "SELECT count(*) FROM customers", "8")
	wantText(t, admin, "CREATE VIEW shared AS SELECT * FROM read_parquet('examples/shop/customers.parquet')", "")
	wantText(t, dashboard, "SELECT count(*) FROM shared", "8")
	wantText(t, dashboard,
		"SET check_function_bodies = off; CREATE FUNCTION own_reader() RETURNS int8 LANGUAGE sql AS $$SELECT count(*) FROM read_csv('go.mod')$$", "")
	for _, sql := range []string{
		"SELECT pgspark.backup()", "CREATE VIEW v AS SELECT pgspark.backup()", "CREATE FUNCTION f() RETURNS int LANGUAGE python AS 'return 1'", "CREATE EXTENSION presto",
		"SELECT rolpassword FROM pg_authid", "SELECT * FROM pg_temp_1.private", "DELETE FROM customers", "DROP TABLE customers", "COPY customers TO '/nonexistent/x.csv'",
		"SELECT * FROM read_parquet('examples/shop/orders.parquet')", "CREATE VIEW v AS SELECT * FROM read_csv('go.mod')", "PREPARE p AS SELECT * FROM read_csv('go.mod')",
		"SELECT * FROM own_reader()", "ALTER TABLE customers SET (format = 'csv')",
		"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'postgres'", "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE usename = 'other'",
	} {
		wantText(t, dashboard, sql, "42501")
	}
	wantText(t, other, "SELECT 'private'", "private")
	const seen = "SELECT query, state FROM pg_stat_activity WHERE usename = 'other'"
	wantText(t, dashboard, seen, "<insufficient privilege>|")
	wantText(t, admin, seen, "SELECT 'private'|idle")
}

func TestAReaderCannotHoldWritersUp(t *testing.T) {
	p := launch(t)
	admin := p.connect(t)
	wantText(t, admin,
		"CREATE TABLE t (n int); CREATE ROLE dashboard LOGIN IN ROLE pg_read_all_data; SET lock_timeout = '5s'", "")
	dashboard := p.as(t, "dashboard", "")
	for _, sql := range []string{
		"SELECT * FROM t FOR SHARE", "LOCK t", "LOCK t IN ACCESS SHARE MODE", "MERGE INTO t USING (SELECT) s ON true WHEN MATCHED THEN DO NOTHING", "GRANT SELECT ON t TO PUBLIC",
		"CREATE TEMP TABLE mine (n int); SELECT * FROM mine, t FOR UPDATE OF mine",
	} {
		textOf(t, dashboard, "ROLLBACK; BEGIN; SAVEPOINT s;"+sql)
		wantText(t, admin, "INSERT INTO t VALUES (1) RETURNING n", "1")
	}
}

func TestRevokeReachesPreparedAndCachedPlans(t *testing.T) {
	p := launch(t, "examples/shop")
	admin := p.connect(t)
	wantText(t, admin, "CREATE USER ann; GRANT SELECT ON customers TO ann", "")
	count := func(conn *pgx.Conn, want string) {
		t.Helper()
		for range 3 {
			if _, err := conn.Exec(t.Context(), "SELECT count(*) FROM customers WHERE id > $1", 0); describeError(err) != want {
				t.Errorf("got %v, want %s", err, want)
			}
		}
	}
	ann := p.as(t, "ann", "")
	count(ann, "<nil>")
	wantText(t, admin, "REVOKE SELECT ON customers FROM ann", "")
	count(ann, "42501")
	count(admin, "<nil>")
	wantText(t, admin, "SET ROLE ann", "")
	count(admin, "42501")
}
