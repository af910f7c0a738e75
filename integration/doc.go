// Package integration tests the library and its command with real servers,
// clients and a browser, which the tests start on loopback and stop.
package integration
