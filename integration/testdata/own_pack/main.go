// Command greeter is a team's own server, with a pack of one function.
package main

import (
	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/postgres"
	"github.com/pgsparkd/pgsparkd/server"
)

func main() {
	server.Main(postgres.Pack, extensions.Pack{Name: "greetings", Inject: func(x *extensions.Extensions) {
		x.InjectFunction(extensions.Func1("greet", func(name string) (string, error) { return "Hello, " + name, nil }))
	}})
}
