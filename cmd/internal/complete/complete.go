// Package complete offers a shell the names in the config repository. It dials
// nothing, and a broken repository only makes it offer less.
package complete

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/resound/resound/renderer"
)

// A source lists the names of one kind.
type source func(ctx context.Context, repo fs.FS) []string

// A repository may be a stranger's, and what is offered goes to a shell.
var plainWord = regexp.MustCompile(`^\w[\w.@/-]*$`)

// flagSources holds the flags that mean the same in every command that has them.
var flagSources = map[string]source{"app": apps, "allow": apps, "env": envs, "idc": idcs, "target": selectors, "recipient": recipients}

// Flags completes those of cmd, and of all the commands under it.
func Flags(cmd *cobra.Command) {
	for name, names := range flagSources {
		if f := cmd.Flags().Lookup(name); f != nil {
			isList := f.Value.Type() == "stringSlice"
			_ = cmd.RegisterFlagCompletionFunc(name, func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
				done := ""
				if isList {
					done = typed[:strings.LastIndexByte(typed, ',')+1]
				}
				return names.offer(cmd, done, typed), cobra.ShellCompDirectiveNoFileComp
			}) // fails if the flag has its own
		}
	}
	for _, sub := range cmd.Commands() {
		Flags(sub)
	}
}

// Each of these completes a command's first argument.
var (
	App      = first(apps)
	Resource = first(resources)
	Secret   = first(secrets)
)

// Secrets completes every argument.
func Secrets(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return Secret(cmd, nil, typed)
}

func first(names source) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return names.offer(cmd, "", typed), cobra.ShellCompDirectiveNoFileComp
	}
}

func (s source) offer(cmd *cobra.Command, done, typed string) (words []string) {
	// Cobra runs none of a command's hooks here, so -C has not been followed.
	dir := "."
	if f := cmd.Flag("directory"); f != nil && f.Changed {
		dir = f.Value.String()
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(s(cmd.Context(), os.DirFS(dir))))) {
		if plainWord.MatchString(name) && strings.HasPrefix(done+name, typed) {
			words = append(words, done+name)
		}
	}
	return words
}

func apps(_ context.Context, repo fs.FS) (names []string) {
	files, _ := fs.Glob(repo, "apps/*/app.hcl") // the pattern is sound
	for _, file := range files {
		names = append(names, path.Base(path.Dir(file)))
	}
	return names
}

func secrets(_ context.Context, repo fs.FS) (names []string) {
	files, _ := renderer.SecretPaths(repo)
	for _, file := range files {
		if _, name, ok := renderer.SplitSecretPath(file); ok {
			names = append(names, name)
		}
	}
	return names
}

func resources(ctx context.Context, repo fs.FS) (names []string) {
	if result, err := renderer.Render(ctx, repo); err == nil && result.Fleet != nil {
		for _, r := range result.Resources() {
			names = append(names, r.Type+"."+r.Name)
		}
	}
	return names
}

var (
	envs       = ofSites(func(s renderer.Site) []string { return []string{s.Target.Env} })
	idcs       = ofSites(func(s renderer.Site) []string { return []string{s.Target.IDC} })
	selectors  = ofSites(func(s renderer.Site) []string { return []string{s.Target.Env, s.Target.String()} })
	recipients = ofSites(func(s renderer.Site) []string { return slices.Collect(maps.Keys(s.Recipients)) })
)

func ofSites(pick func(renderer.Site) []string) source {
	return func(_ context.Context, repo fs.FS) (names []string) {
		if fleet, _, _ := renderer.LoadFleet(repo); fleet != nil {
			for _, site := range fleet.Sites {
				names = append(names, pick(site)...)
			}
		}
		return names
	}
}
