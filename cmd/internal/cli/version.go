package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// release is set by the linker in `make dist`.
var release string

// version is the release, or else what the go command recorded: the module's
// version, which for a checkout names the commit, or "(devel)".
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return info.Main.Version
	}
	return release
}

func addVersion(root *cobra.Command) {
	root.Version = fmt.Sprintf("%s %s %s/%s", version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	// Cobra's own flag would take -v too, and stop a daemon that was meant to be verbose.
	root.Flags().Bool("version", false, "print the version")
}
