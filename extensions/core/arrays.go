package core

import "github.com/pgsparkd/pgsparkd/extensions"

func injectArrays(x *extensions.Extensions) {
}
