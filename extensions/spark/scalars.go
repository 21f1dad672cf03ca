package spark

import ext "github.com/pgsparkd/pgsparkd/extensions"

func injectScalars(*ext.Extensions) {}
