package client_test

import (
	"errors"
	"log"
	"os"
	"testing"
)

// TestMain gives the examples a host on which shop is installed.
func TestMain(m *testing.M) {
	root, err := os.MkdirTemp("", "s")
	if err == nil {
		files := map[string]string{".remote.json": `{"log_level": "warn", "rate_limit": 2000, "timeout": "1.5s"}`}
		err = errors.Join(installSet(root, "3f2a9c", files), os.Setenv("RESOUND_ROOT", root), os.Setenv("RESOUND_SOCKET", root+"/agent.sock"))
	}
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(root)
	m.Run()
}
