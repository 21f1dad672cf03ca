// Command linalgd is pgsparkd with the linalg pack linked in.
package main

import (
	"github.com/pgsparkd/pgsparkd/examples/linalg"
	"github.com/pgsparkd/pgsparkd/extensions/postgres"
	"github.com/pgsparkd/pgsparkd/server"
)

func main() { server.Main(postgres.Pack, linalg.Pack) }
