// Command resound-agent installs a host's configuration and confirms it.
package main

import (
	"os"
	"runtime"

	"github.com/resound/resound/cmd/internal/agentcmd"
	"github.com/resound/resound/cmd/internal/cli"
)

func main() {
	// Go's defaults trade memory for speed, the more so the more cores there are.
	// An agent rests nearly always, on a host that is there for something else.
	cli.SpareMemory(20)
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1)
	}
	runtime.MemProfileRate = 0
	os.Exit(cli.Main(agentcmd.Root()))
}
