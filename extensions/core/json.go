package core

import "github.com/pgsparkd/pgsparkd/extensions"

func injectJSON(x *extensions.Extensions) {
}
