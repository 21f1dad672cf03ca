package postgres

import "github.com/pgsparkd/pgsparkd/extensions"

func injectMath(x *extensions.Extensions) {
}
