package fleetcmd

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/spf13/cobra"

	"github.com/resound/resound/cmd/internal/cli"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/syncer/proxy"
)

const (
	// A red verdict that can still change is believed only this long after the
	// start: the operator may have mended its cause a moment ago.
	staleRed = 2 * time.Second
	// giveUpAfter is how long wait goes on while no IDC answers.
	giveUpAfter = 10 * time.Second
	// logEvery spaces out progress where it cannot be redrawn, as in a CI log.
	logEvery = time.Second
)

type waitOptions struct {
	connection
	timeout time.Duration
	json    bool
}

type waitReport struct {
	Commit      schema.Commit   `json:"commit"`
	State       schema.State    `json:"state"`
	Description string          `json:"description"`
	Statuses    []schema.Status `json:"statuses"`
	Unreachable []string        `json:"unreachable,omitempty"`
	done        bool
	answered    bool
}

func waitCommand() *cobra.Command {
	var o waitOptions
	cmd := &cobra.Command{
		Use:   "wait COMMIT",
		Short: "Wait until a commit is confirmed, or has failed",
		Long: `Wait until a commit is confirmed (exit 0), or has failed or timed out (exit 1).

COMMIT is a hash or the start of one. In a git checkout, names such as HEAD work too.`,
		Example: "  git push && resound wait HEAD --timeout 15m",
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return o.run(cmd, args[0]) },
	}
	o.register(cmd)
	cmd.Flags().DurationVar(&o.timeout, "timeout", 0, "give up after this long (default: never)")
	cmd.Flags().BoolVar(&o.json, "json", false, "print the outcome as JSON")
	return cmd
}

var hashPrefix = regexp.MustCompile(`^[0-9a-f]{4,40}$`)

// resolve returns the hash that name stands for, or the start of it.
func resolve(name string) (string, error) {
	if lower := strings.ToLower(name); hashPrefix.MatchString(lower) {
		return lower, nil
	}
	repo, err := git.PlainOpenWithOptions(".", &git.PlainOpenOptions{DetectDotGit: true, EnableDotGitCommonDir: true})
	if err != nil {
		return "", cli.Usagef("%q is not a commit hash, and this is not a git checkout", name)
	}
	hash, err := repo.ResolveRevision(plumbing.Revision(name))
	if err != nil {
		return "", cli.Usagef("%q names no commit in this checkout", name)
	}
	return hash.String(), nil
}

func (o *waitOptions) run(cmd *cobra.Command, name string) error {
	if o.timeout < 0 {
		return cli.Usagef("--timeout cannot be negative")
	}
	prefix, err := resolve(name)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(cmd.Context())
	defer cancel()
	if o.timeout > 0 {
		defer time.AfterFunc(o.timeout, cancel).Stop()
	}
	routes, err := o.awaitRoutes(ctx)
	if err != nil {
		return err
	}
	out, shown := newScreen(cmd.OutOrStdout()), time.Now()
	report, err := watchVerdict(ctx, follow(ctx, routes), prefix, func(r waitReport) {
		if !o.json && (out.live() || time.Since(shown) >= logEvery) {
			out.show(r.lines(out.live()), false)
			shown = time.Now()
		}
	})
	if o.json {
		err = errors.Join(err, cli.PrintJSON(cmd, report))
	} else {
		out.show(report.lines(out.live()), true)
	}
	for _, problem := range report.Unreachable {
		cmd.PrintErrln("resound: cannot reach", cli.OneLine(problem))
	}
	if err == nil && report.State != schema.Success {
		return cli.ErrReported
	}
	return err
}

// awaitRoutes waits out a proxy that nothing has been published through yet.
func (o *waitOptions) awaitRoutes(ctx context.Context) ([]proxy.Route, error) {
	for {
		routes, unreachable, err := o.routes(ctx)
		for i := range routes {
			routes[i].VerdictsOnly = true
		}
		switch {
		case err != nil || len(routes) > 0:
			return routes, err
		case ctx.Err() != nil:
			return nil, errors.New("gave up waiting: nothing has been published through the proxy")
		case len(unreachable) > 0:
			return nil, errors.Join(unreachable...)
		}
		time.Sleep(reconnectEvery)
	}
}

func watchVerdict(ctx context.Context, f *fleet, prefix string, progress func(waitReport)) (report waitReport, err error) {
	started, answered := time.Now(), time.Now()
	tick := time.NewTicker(200 * time.Millisecond)
	defer tick.Stop()
	for mayBeStale := true; ; {
		f.read(func(views []*view) { report, err = readVerdict(views, prefix) })
		if report.answered {
			answered = time.Now()
			mayBeStale = mayBeStale && report.State != schema.Pending && !report.done && time.Since(started) < staleRed
		}
		switch {
		case err != nil, report.State == schema.Success, report.State != schema.Pending && !mayBeStale:
			return report, err
		case time.Since(answered) > giveUpAfter:
			return report, errors.New("no IDC answers")
		}
		progress(report)
		select {
		case <-f.changed:
		case <-tick.C:
		case <-ctx.Done():
			return report, fmt.Errorf("gave up waiting for %s: %s", report.Commit.Short(), cli.OneLine(report.Description))
		}
	}
}

func readVerdict(views []*view, prefix string) (waitReport, error) {
	r := waitReport{Commit: schema.Commit(prefix), State: schema.Pending, Description: "no syncer has judged it yet", Statuses: []schema.Status{}}
	for _, v := range views {
		r.answered = r.answered || v.state != nil
		if v.err != nil {
			r.Unreachable = append(r.Unreachable, fmt.Sprintf("%s: %v", v.target, v.err))
		}
	}
	found := verdicts(views, func(c schema.Commit) bool { return strings.HasPrefix(string(c), prefix) })
	if len(found) > 1 {
		return r, cli.Usagef("%d commits start with %s; give more of the hash", len(found), prefix)
	}
	for _, v := range found {
		r.Commit, r.State, r.Description, r.Statuses, r.done = v.Commit, v.Whole.State, v.Whole.Description, v.Statuses(), v.Done
	}
	return r, nil
}

func (r waitReport) lines(terminal bool) []line {
	if !terminal {
		lines := make([]line, len(r.Statuses))
		for i, s := range r.Statuses {
			lines[i] = line{s.State, cli.StatusLine(r.Commit, s)}
		}
		return lines
	}
	if len(r.Statuses) == 0 {
		return []line{{schema.Pending, r.Commit.Short() + ": " + r.Description}}
	}
	var t table
	for _, s := range r.Statuses {
		t.add(s.State, r.Commit.Short(), s.Context, string(s.State), s.Description)
	}
	return t.lines()
}
