package fleetcmd

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/resound/resound/cmd/internal/cli"
	"github.com/resound/resound/syncer/proxy"
)

// stragglers is how long a survey waits for more targets once one has answered.
const stragglers = time.Second

// A scope is a connection, narrowed to some targets, for a command that reports.
type scope struct {
	connection
	target string
	json   bool
	// first, if set, is shown each target before any is visited.
	first func(*proxy.Session)
}

func (s *scope) register(cmd *cobra.Command) {
	s.connection.register(cmd)
	cmd.Flags().StringVar(&s.target, "target", "", "`selector` of the targets, such as prod, */bj, prod/bj or *")
	cmd.Flags().BoolVar(&s.json, "json", false, "print the report as JSON")
}

// A report has a row for each thing found or done, and names the IDCs that it lacks.
type report[Row any] struct {
	Rows        []Row    `json:"results"`
	Unreachable []string `json:"unreachable,omitempty"`
}

// eachTarget visits all targets at once, so that one that hangs delays no other.
func eachTarget[Row any](ctx context.Context, s *scope, visit func(*proxy.Session) []Row) (report[Row], error) {
	r := report[Row]{Rows: []Row{}}
	routes, unreachable, err := s.routes(ctx)
	if err == nil {
		routes, err = selected(routes, s.target)
	}
	if err != nil {
		return r, err
	}
	rows, errs := make([][]Row, len(routes)), make([]error, len(routes))
	surveyed, end := context.WithCancel(ctx)
	defer end()
	var wg, opening sync.WaitGroup
	opening.Add(len(routes))
	wg.Go(func() {
		opening.Wait()
		end()
	})
	for i, route := range routes {
		wg.Go(func() {
			session, err := route.Open(ctx)
			if err == nil && s.first != nil {
				s.first(session)
			}
			if opening.Done(); err != nil {
				errs[i] = fmt.Errorf("%s: %w", route.Target, err)
				return
			}
			defer session.Close()
			if s.first != nil {
				time.AfterFunc(stragglers, end)
				<-surveyed.Done()
			}
			rows[i] = visit(session)
		})
	}
	wg.Wait()
	for _, some := range rows {
		r.Rows = append(r.Rows, some...)
	}
	for _, err := range append(unreachable, errs...) {
		if err != nil {
			r.Unreachable = append(r.Unreachable, err.Error())
		}
	}
	return r, nil
}

// print shows the report as JSON or as the table that rows makes. Its error names
// the IDCs that could not be reached.
func (r report[Row]) print(cmd *cobra.Command, asJSON bool, rows func(*table, Row), header ...string) error {
	var errs []error
	if asJSON {
		errs = append(errs, cli.PrintJSON(cmd, r))
	} else if len(r.Rows) > 0 {
		var t table
		t.add("", header...)
		for _, row := range r.Rows {
			rows(&t, row)
		}
		newScreen(cmd.OutOrStdout()).show(t.lines(), true)
	}
	for _, problem := range r.Unreachable {
		errs = append(errs, errors.New("cannot reach "+cli.OneLine(problem)))
	}
	return errors.Join(errs...)
}
