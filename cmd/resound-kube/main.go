// Command resound-kube mirrors apps into ConfigMaps and Secrets, and confirms them.
package main

import (
	"os"

	"github.com/resound/resound/cmd/internal/cli"
	"github.com/resound/resound/cmd/internal/kubecmd"
)

func main() { os.Exit(cli.Main(kubecmd.Root())) }
