package server_test

import (
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/postgres"
	"github.com/pgsparkd/pgsparkd/server"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// show prints the first column of a query, on a server that has the pack.
func show(pack ext.Pack, sql string) {
	srv, err := server.Embed(server.Config{Packs: []ext.Pack{pack}, DefaultPacks: pack.Name})
	check(err)
	defer func() { check(srv.Shutdown(context.Background())) }()
	session, err := srv.Open(nil)
	check(err)
	defer session.Close()
	for record, err := range session.Query(context.Background(), sql) {
		check(err)
		fmt.Println(record.Column(0))
	}
}

func Example_function() {
	pack := ext.Pack{Name: "mine", Description: "Our team's functions", Inject: func(x *ext.Extensions) {
		x.Register("str_len", func(s string) int32 { return int32(utf8.RuneCountInString(s)) }).
			Doc("The number of characters.").Example("str_len('née')", "3")
	}}
	show(pack, "SELECT str_len('née')")
	// Output: [3]
}

func Example_tableFunction() {
	show(ext.Pack{Name: "mine", Inject: func(x *ext.Extensions) {
		x.InjectFunction(ext.Set1("words", func(text string, emit func(string) error) error {
			for word := range strings.FieldsSeq(text) {
				if err := emit(word); err != nil {
					return err
				}
			}
			return nil
		}))
	}}, "SELECT * FROM words('one two')")
	// Output: ["one" "two"]
}

func ExampleEmbed() {
	ctx := context.Background()
	srv, err := server.Embed(server.Config{
		Paths: []string{"../examples/shop"}, Packs: []ext.Pack{postgres.Pack}, DefaultPacks: "postgres",
	})
	check(err)
	defer func() { check(srv.Shutdown(ctx)) }()
	session, err := srv.Open(nil)
	check(err)
	defer session.Close()

	check(session.Register("shout", strings.ToUpper))
	for record, err := range session.Query(ctx, "SELECT shout(name) FROM customers WHERE id <= $1 ORDER BY id", 2) {
		check(err)
		fmt.Println(record.Column(0))
	}
	// Output: ["AMARA" "BJÖRN"]
}
