package core

import "github.com/pgsparkd/pgsparkd/extensions"

func injectAggregates(x *extensions.Extensions) {
}
