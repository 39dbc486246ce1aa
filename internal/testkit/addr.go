package testkit

import (
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"testing"
)

// Ports come from below the range that the kernel hands to outgoing
// connections, so none is taken while its server is down for a test.
const firstPort, portCount = 10000, 22000

var portsUsed atomic.Int64

// FreeAddr returns a loopback address that a server can listen on, stop
// listening on, and have again.
func FreeAddr(t testing.TB) string {
	t.Helper()
	for range portCount {
		// Test binaries that run side by side start far apart.
		port := firstPort + (int64(os.Getpid())*499+portsUsed.Add(1))%portCount
		addr := fmt.Sprintf("127.0.0.1:%d", port)
		if l, err := new(net.ListenConfig).Listen(t.Context(), "tcp", addr); err == nil {
			Must(t, l.Close())
			return addr
		}
	}
	t.Fatal("no free port on loopback")
	return ""
}
