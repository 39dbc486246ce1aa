package agentcmd

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/resound/resound/agent/local"
	"github.com/resound/resound/cmd/internal/cli"
	"github.com/resound/resound/schema"
)

// A finder reaches the agent by the daemon's own flags, so that one command line
// or one file of variables serves both.
type finder struct {
	options
	flags     *pflag.FlagSet
	tokenFile string
}

var finderFlags = map[string]string{
	"app":    "`name` of the app",
	"socket": "`path` of the agent's socket",
	"state":  "the agent's state `folder`, which has its default socket (default /var/lib/resound)",
	"listen": "the agent's TCP `address`, used without --socket and --state",
	"root":   "the agent's root `folder`, read while it is down (default /etc/resound/apps)",

	"token-file": "`file` with the token for --listen, such as a pod's (default: the app's own in --root)",
}

// Call it before adding a command's own flags.
func (f *finder) attach(cmd *cobra.Command) {
	f.flags = cmd.Flags()
	f.register(f.flags)
	f.flags.StringVar(&f.tokenFile, "token-file", "", "")
	cli.FromEnv(f.flags)
	f.flags.VisitAll(func(flag *pflag.Flag) {
		flag.Usage = finderFlags[flag.Name]
		flag.Hidden = flag.Usage == ""
	})
	cli.Require(cmd, "app")
}

func (f *finder) dial(app string) (*local.Conn, error) {
	app = strings.TrimSpace(app)
	if err := schema.CheckName("app", app); err != nil {
		return nil, cli.Usagef("%w", err)
	}
	socket, _ := f.flags.GetString("socket")
	listen, _ := f.flags.GetString("listen")
	return local.Dial(app, local.Address{Socket: socket, State: f.State, Listen: listen, Root: f.Root, TokenFile: f.tokenFile})
}

func (f *finder) dialOne() (*local.Conn, error) {
	if len(f.Apps) != 1 {
		return nil, cli.Usagef("--app must name one app")
	}
	return f.dial(f.Apps[0])
}

type getOptions struct {
	finder
	file string
	json bool
}

func getCommand() *cobra.Command {
	var o getOptions
	cmd := &cobra.Command{
		Use:   "get --app APP [KEY]",
		Short: "Print an app's config, one of its remote values, or one of its files",
		Example: `  resound-agent get --app checkout
  resound-agent get --app checkout migration.read_new
  resound-agent get --app orders --file application.yaml`,
		Args: cobra.MaximumNArgs(1),
		RunE: o.get,
	}
	o.attach(cmd)
	cmd.Flags().StringVar(&o.file, "file", "", "print the file of this `name`, byte for byte")
	cmd.Flags().BoolVar(&o.json, "json", false, "print a string value as JSON too")
	cmd.MarkFlagsMutuallyExclusive("file", "json")
	return cmd
}

func (o *getOptions) get(cmd *cobra.Command, args []string) error {
	if o.file != "" && len(args) > 0 {
		return cli.Usagef("give a key or --file, not both")
	}
	conn, err := o.dialOne()
	if err != nil {
		return err
	}
	defer conn.Close()
	config, err := conn.Get(cmd.Context(), len(args) > 0)
	if err != nil {
		return err
	}
	if config.GetSource() == local.FromFiles {
		cmd.PrintErrln("resound-agent: no answer from the agent; this is from the installed files")
	}
	switch content, found := config.GetFiles()[o.file]; {
	case len(args) > 0:
		return o.printValue(cmd, json.RawMessage(config.GetValues()), args[0])
	case o.file == "":
		return cli.PrintJSON(cmd, config.Document(time.Now()))
	case !found:
		return fmt.Errorf("%s has no file %q", o.Apps[0], o.file)
	default:
		_, err = cmd.OutOrStdout().Write(content)
		return err
	}
}

func (o *getOptions) printValue(cmd *cobra.Command, values json.RawMessage, key string) error {
	value := lookUp(values, strings.Split(key, "."))
	if value == nil {
		return fmt.Errorf("%s has no remote value %q", o.Apps[0], key)
	}
	var text *string
	if o.json || json.Unmarshal(value, &text) != nil || text == nil {
		return cli.PrintJSON(cmd, value)
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), *text)
	return err
}

// lookUp also finds keys that have dots of their own.
func lookUp(value json.RawMessage, path []string) json.RawMessage {
	var object map[string]json.RawMessage
	if len(path) == 0 {
		return value
	} else if json.Unmarshal(value, &object) != nil {
		return nil
	}
	for last := range slices.Backward(path) {
		if found := lookUp(object[strings.Join(path[:last+1], ".")], path[last+1:]); found != nil {
			return found
		}
	}
	return nil
}
