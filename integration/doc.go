// Package integration tests the whole server, through real clients.
package integration
