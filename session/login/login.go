// Package login decides who may connect: it gives the credentials that a client must prove,
// and counts sessions against their limits.
//
// This package is not API: it may change in any release.
package login

import (
	"crypto/rand"
	"sync"
	"time"

	"github.com/xdg-go/scram"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/internal/password"
	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/storage/datadir"
)

// reservedConnections are beyond the limit, so that a superuser can get in to see who holds the rest.
const reservedConnections = 3

// Authority authenticates and admits the clients of one database.
type Authority struct {
	store          *datadir.Store
	maxConnections int
	// trusting means that the first role had no password at start.
	trusting bool
	secret   string

	mutex    sync.Mutex
	sessions map[catalog.OID]int
	total    int
}

// New gives the first role the password of this start, if there is one, and undoes whatever else could lock it out.
// A maxConnections of 0 is no limit.
func New(store *datadir.Store, firstPassword string, maxConnections int) (*Authority, error) {
	a := &Authority{store: store, maxConnections: maxConnections, secret: rand.Text(), sessions: map[catalog.OID]int{}}
	if firstPassword == "" {
		a.trusting = !a.HasPassword()
		return a, nil
	}
	return a, a.setFirstPassword(firstPassword)
}

func (a *Authority) firstRole() *catalog.RoleDetail {
	return a.store.Lasting().Object(catalog.FirstRole).Role()
}

// HasPassword reports whether the first role has one, from this start or from an earlier one.
func (a *Authority) HasPassword() bool { return a.firstRole().Verifier != "" }

func (a *Authority) setFirstPassword(given string) (err error) {
	first := a.firstRole()
	verifier, isValid := password.Parse(first.Verifier)
	isSame := isValid && verifier.Accepts(given)
	if isSame && first.Login && first.ValidUntil == nil {
		return nil
	}
	if !isSame {
		if verifier, err = password.Hash(given); err != nil {
			return err
		}
	}
	letIn := func(r *catalog.RoleDetail) { r.Verifier, r.Login, r.ValidUntil = verifier.String(), true, nil }
	return a.store.CommitDerived(a.store.Lasting(), []catalog.Change{func(e *catalog.Editor) error {
		return e.AlterRole(catalog.FirstRole, letIn)
	}})
}

// Credentials returns what a client must prove that it knows, unless all are trusted.
// A role that is unknown, or has no valid password, gets some that look real and that nothing matches.
func (a *Authority) Credentials(name string) (_ scram.StoredCredentials, trusted bool) {
	secret := a.firstRole().Verifier // which, unlike one made at start, gives the same salts after a restart
	if secret == "" {
		secret, trusted = a.secret, a.trusting
	}
	verifier := password.Decoy([]byte(secret), name)
	if role, err := a.store.Lasting().FindRole(name); err == nil && !hasExpired(role.Role()) {
		if stored, ok := password.Parse(role.Role().Verifier); ok {
			verifier = stored
		}
	}
	return scram.StoredCredentials(verifier), trusted
}

func hasExpired(role *catalog.RoleDetail) bool {
	return role.ValidUntil != nil && *role.ValidUntil <= datetime.FromTime(time.Now())
}

// Admit counts a client's session in, if its role may log in and there is room.
func (a *Authority) Admit(c *catalog.Catalog, role *catalog.Object) error {
	info, most := role.Role(), a.maxConnections
	if info.Superuser {
		most += reservedConnections
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	switch {
	case !info.Login:
		return pgerr.New(pgerr.InvalidAuthorizationSpecification, `role "%s" is not permitted to log in`, role.Name)
	case !c.Rights(role.OID).Has(c.Object(catalog.TheDatabase), catalog.Connect):
		return pgerr.New(pgerr.InsufficientPrivilege, `permission denied for database "%s"`, catalog.FirstRoleName).
			WithDetail("User does not have CONNECT privilege.")
	case a.maxConnections > 0 && a.total >= most:
		return pgerr.New(pgerr.TooManyConnections, "sorry, too many clients already").
			WithDetail("The limit of --max-connections is %d.", a.maxConnections)
	case info.ConnectionLimit >= 0 && a.sessions[role.OID] >= info.ConnectionLimit && !info.Superuser:
		return pgerr.New(pgerr.TooManyConnections, `too many connections for role "%s"`, role.Name)
	}
	a.sessions[role.OID]++
	a.total++
	return nil
}

// Leave counts an admitted session out.
func (a *Authority) Leave(role catalog.OID) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.total--
	a.sessions[role]--
	if a.sessions[role] == 0 {
		delete(a.sessions, role)
	}
}
