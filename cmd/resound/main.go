// Resound ships configuration from git to hosts, and confirms that they run it.
package main

import (
	"os"
	"slices"

	"github.com/resound/resound/cmd/internal/cli"
	"github.com/resound/resound/cmd/internal/devcmd"
	"github.com/resound/resound/cmd/internal/fleetcmd"
	"github.com/resound/resound/cmd/internal/pkicmd"
	"github.com/resound/resound/cmd/internal/repocmd"
	"github.com/resound/resound/cmd/internal/reviewcmd"
	"github.com/resound/resound/cmd/internal/servecmd"
)

func main() {
	commands := slices.Concat(repocmd.Commands(fleetcmd.SecretStatus()), fleetcmd.Commands(), reviewcmd.Commands(), servecmd.Commands())
	os.Exit(cli.Main(cli.Resound(append(commands, devcmd.Command(), pkicmd.Command())...)))
}
