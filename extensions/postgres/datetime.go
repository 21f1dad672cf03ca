package postgres

import "github.com/pgsparkd/pgsparkd/extensions"

func injectDateTime(x *extensions.Extensions) {
}
