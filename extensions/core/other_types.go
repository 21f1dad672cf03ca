package core

import "github.com/pgsparkd/pgsparkd/extensions"

func injectOtherTypes(x *extensions.Extensions) {
}
