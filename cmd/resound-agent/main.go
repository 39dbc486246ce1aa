// Command resound-agent installs a host's configuration and confirms it.
package main

import (
	"os"

	"github.com/resound/resound/cmd/internal/agentcmd"
	"github.com/resound/resound/cmd/internal/cli"
)

func main() { os.Exit(cli.Main(agentcmd.Root())) }
