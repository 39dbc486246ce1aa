//go:build linux

package chaos_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/resound/resound/e2e/chaos/history"
)

const (
	// orders has a secret, a check and a reload, and rolls out by steps.
	orders = "orders"
	// billing has no hook, and changes everywhere at once.
	billing = "billing"
	// search reports over the API, and goes host by host and IDC by IDC.
	search = "search"
	// edge has a reload and files with a path, so only one host of each IDC runs it.
	edge = "edge"

	everyHost = "every host"
)

var (
	apps     = []string{orders, billing, search, edge}
	idcNames = []string{"bj", "sh"}
	// stages are where each app can be refused.
	stages = map[string][]history.Stage{orders: {history.AtCheck, history.AtLoad}, search: {history.AtLoad}, edge: {history.AtLoad}}
)

// A tree is the state of the config repository. It is written out twice, and by
// different code: as HCL for the product, and as each host's bytes for the checker.
type tree struct {
	apps map[string]release
	// secret is the value that the file sealed holds.
	secret, sealed string
	fleetBroken    bool
}

type release struct {
	// number is in every file, so that no two releases share one. inSH replaces it there.
	number, inSH int
	broken       bool
	// refuser is a host or everyHost, if stage is set.
	stage   history.Stage
	refuser string
}

func (t tree) with(app string, r release) tree {
	t.apps = maps.Clone(t.apps)
	t.apps[app] = r
	return t
}

func refusal(host string, stage history.Stage) string {
	return fmt.Sprintf("%s refuses this at %s", host, stage)
}

func refuses(files history.Files, host string, stage history.Stage) bool {
	text := files["main.conf"]
	return strings.Contains(text, refusal(host, stage)) || strings.Contains(text, refusal(everyHost, stage))
}

// raw has the bytes that are easiest to spoil on the way.
func (r release) raw() string { return fmt.Sprintf("%d\r\ne\u0301\x00${x}", r.number) }

// hasExtra makes a file come and go.
func (r release) hasExtra() bool { return r.number%3 == 0 }

// render is the oracle: what the tree gives a slot.
func (t tree) render(s history.Slot) history.Render {
	r := t.apps[s.App]
	number := r.number
	if s.IDC == "sh" {
		number = r.inSH
	}
	main := fmt.Sprintf("%s %d for %s in %s\n", s.App, number, s.Host, s.IDC)
	out := history.Render{Slot: s, Files: history.Files{"main.conf": main, "peer.conf": fmt.Sprintln("peer", number), "data/raw.bin": r.raw()}}
	if r.stage != "" {
		out.Files["main.conf"] += refusal(r.refuser, r.stage)
	}
	if r.refuser == s.Host || r.refuser == everyHost {
		out.Refusal = r.stage
	}
	if r.hasExtra() {
		out.Files["extra.conf"] = fmt.Sprint(r.number)
	}
	switch s.App {
	case orders:
		out.Files["db.conf"] = fmt.Sprintf("%d password=%s", number, t.secret)
	case edge:
		out.Paths = history.Files{"main.conf": out.Files["main.conf"], "peer.conf": out.Files["peer.conf"]}
	}
	return out
}

// commit is what a commit of t means after one of parent.
func (t tree) commit(hash string, parent tree, slots []history.Slot) *history.Commit {
	c := &history.Commit{Hash: hash, Broken: t.fleetBroken || slices.ContainsFunc(apps, func(app string) bool {
		return t.apps[app].broken && t.apps[app] != parent.apps[app]
	})}
	for _, s := range slots {
		if !t.fleetBroken && !t.apps[s.App].broken {
			c.Renders = append(c.Renders, t.render(s))
		}
	}
	return c
}

const rollouts = `
rollout "default" { timeout = "5s" }
rollout "steps" {
  steps   = [1, "50%", "100%"]
  bake    = "200ms"
  timeout = "5s"
}
rollout "ordered" {
  order   = ["prod/bj", "prod/sh"]
  batch   = 1
  timeout = "5s"
}
`

// fleetHCL takes the proxies of each IDC.
func fleetHCL(recipient string, proxies func(*idc) []string, idcs []*idc) string {
	text := fmt.Sprintf("recipient \"ops\" { key = %q }\nenv \"prod\" {\n  recipients = [\"ops\"]\n", recipient)
	for _, d := range idcs {
		text += fmt.Sprintf("  idc %q { proxies = [\"%s\"] }\n", d.name, strings.Join(proxies(d), `", "`))
	}
	return text + "}\n" + rollouts
}

// sources returns the repository's files. hook is a program, and paths has a folder for each IDC.
func (t tree) sources(fleet, hook, paths string) map[string]string {
	files := map[string]string{"resound.hcl": fleet, secretFile: t.sealed}
	if t.fleetBroken {
		files["resound.hcl"] += "env {"
	}
	for app, r := range t.apps {
		files["apps/"+app+"/app.hcl"], files["apps/"+app+"/raw.bin"] = r.hcl(app, hook, paths), r.raw()
	}
	return files
}

func (r release) hcl(app, hook, paths string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "locals { n = idc == \"sh\" ? %d : %d }\n", r.inSH, r.number)
	file := func(name, content string) {
		fmt.Fprintf(&text, "file %q {\n  content = \"%s\"\n", name, content)
		if app == edge && name != "extra.conf" {
			fmt.Fprintf(&text, "  path = %q\n", filepath.Join(paths, "${idc}", name))
		}
		text.WriteString("}\n")
	}
	main := `${app} ${local.n} for ${host.name} in ${idc}\n`
	if r.stage != "" {
		main += refusal(r.refuser, r.stage)
	}
	file("main.conf", main)
	file("peer.conf", `peer ${local.n}\n`)
	text.WriteString("file \"data/raw.bin\" { source = \"raw.bin\" }\n")
	if r.hasExtra() {
		file("extra.conf", fmt.Sprint(r.number))
	}
	if r.broken {
		file("broken.conf", "${resource.mysql.missing}")
	}
	switch app {
	case orders:
		file("db.conf", `${local.n} password=${secret("db")}`)
		fmt.Fprintf(&text, "rollout = \"steps\"\ncheck { command = [%q, \"check\"] }\n", hook)
	case search:
		text.WriteString("rollout = \"ordered\"\nconfirm { by = \"app\" }\n")
	}
	if app == orders || app == edge {
		fmt.Fprintf(&text, "reload {\n  command = [%q, \"reload/%s\"]\n  retries = 0\n}\n", hook, app)
	}
	return text.String()
}
