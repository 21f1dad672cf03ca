package core

import "github.com/pgsparkd/pgsparkd/extensions"

func injectStrings(x *extensions.Extensions) {
}
