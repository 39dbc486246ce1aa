package lang

import (
	"errors"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/resound/resound/renderer/internal/diag"
	"github.com/resound/resound/renderer/internal/eval"
	"github.com/resound/resound/renderer/internal/syntax"
	"github.com/resound/resound/renderer/internal/tree"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/format"
	"github.com/resound/resound/schema/sealed"
)

// FleetFile is at the root of every config repository.
const FleetFile = "resound.hcl"

const maxTargets = 256

// A Fleet is resound.hcl.
type Fleet struct {
	// Sites are sorted by target.
	Sites []Site
	// keys are the public keys, by the name of their recipient.
	keys     map[string]string
	rollouts map[string]schema.Policy
}

// A Site is one IDC of one env.
type Site struct {
	Target  schema.Target
	Proxies []string
	Gate    bool
	// recipients names the env's and the IDC's own.
	recipients []string
}

var (
	fleetShape     = syntax.Shape{Name: FleetFile, Blocks: map[string][]string{"recipient": {"NAME"}, "env": {"NAME"}, "rollout": {"NAME"}}}
	recipientShape = syntax.Shape{Name: "a recipient block", Attrs: []string{"key"}}
	envShape       = syntax.Shape{Name: "an env block", Attrs: []string{"recipients"}, Blocks: map[string][]string{"idc": {"NAME"}}}
	idcShape       = syntax.Shape{Name: "an idc block", Attrs: []string{"recipients", "proxies", "gate"}}
)

// LoadFleet returns nil if resound.hcl is missing or has an error.
func LoadFleet(r *tree.Reader) (f *Fleet, report diag.List) {
	guard(format.Pos{File: FleetFile}, &report, func() { f, report = loadFleet(r) })
	return f, diag.Limit(report, maxAppDiagnostics)
}

func loadFleet(r *tree.Reader) (*Fleet, diag.List) {
	var report diag.List
	raw, err := r.File(FleetFile)
	if errors.Is(err, tree.ErrMissing) {
		report.Errorf(format.Pos{File: FleetFile}, `this file does not exist; use the root folder of a config repository, or start one with "resound init"`)
		return nil, report
	} else if err != nil {
		report.Errorf(format.Pos{File: FleetFile}, "this %v", err)
		return nil, report
	}
	d := parseHCL(r, FleetFile, raw, &report, &eval.Notes{})
	if d == nil {
		return nil, diag.Merge(report)
	}
	f := &Fleet{keys: map[string]string{}, rollouts: map[string]schema.Policy{}}
	blocks := fleetShape.Check(d.body, &report)
	if len(blocks) > maxListItems {
		report.Errorf(syntax.At(blocks[maxListItems].TypeRange), "%s holds at most %d blocks; remove some", FleetFile, maxListItems)
		return nil, diag.Merge(report)
	}
	for _, b := range blocks {
		if b.Type == "recipient" {
			f.keys[b.Labels[0]] = d.recipientKey(b)
		}
	}
	for _, b := range blocks {
		if b.Type == "env" && len(report) < maxAppDiagnostics {
			f.addEnv(d, b)
		}
	}
	for _, b := range blocks {
		if b.Type == "rollout" && len(report) < maxAppDiagnostics {
			f.rollouts[b.Labels[0]] = f.rollout(d, b)
		}
	}
	if len(f.Sites) == 0 && len(report) == 0 {
		report.Errorf(format.Pos{File: FleetFile, Line: 1, Column: 1}, `there is no env; add an env "prod" block with an idc "NAME" block inside`)
	}
	if len(report.Errors()) > 0 {
		return nil, diag.Merge(report)
	}
	slices.SortFunc(f.Sites, func(a, b Site) int { return a.Target.Compare(b.Target) })
	return f, diag.Merge(report)
}

func (d *document) recipientKey(b *hclsyntax.Block) string {
	recipientShape.Check(b.Body, d.report)
	if !has(b.Body, "key") {
		d.report.Errorf(syntax.At(b.TypeRange), `recipient %q has no key; add key = "age1..." from "resound secret keygen"`, b.Labels[0])
	}
	key, ok := d.word(b.Body, "key")
	if !ok {
		return ""
	}
	if _, err := sealed.ParseRecipient(key.text); err != nil {
		d.report.Errorf(key.at, "recipient %q: %v", b.Labels[0], err)
	}
	// The comment of an SSH key is no part of it.
	parts := strings.Fields(key.text)
	return strings.Join(parts[:min(2, len(parts))], " ")
}

func (f *Fleet) addEnv(d *document, b *hclsyntax.Block) {
	env := d.name("env", b)
	shared := f.recipientNames(d, b.Body)
	before := len(*d.report)
	idcs := envShape.Check(b.Body, d.report)
	if len(idcs) == 0 && len(*d.report) == before {
		d.report.Errorf(syntax.At(b.TypeRange), `env %q has no IDC; add idc "NAME" { proxies = ["HOST:PORT"] }`, env)
	}
	for _, idc := range idcs {
		if len(f.Sites) == maxTargets {
			d.report.Errorf(syntax.At(idc.TypeRange), "a repository has at most %d targets; split it", maxTargets)
			return
		}
		idcShape.Check(idc.Body, d.report)
		gate := d.constant(idc.Body, "gate", format.Bool)
		f.Sites = append(f.Sites, Site{
			Target:     schema.Target{Env: env, IDC: d.name("IDC", idc)},
			Proxies:    d.proxies(idc.Body),
			Gate:       gate == nil || gate.Scalar == "true",
			recipients: slices.Concat(shared, f.recipientNames(d, idc.Body)),
		})
	}
}

func (d *document) name(kind string, b *hclsyntax.Block) string {
	name := label(b, 0)
	if err := schema.CheckName(kind, name.text); err != nil {
		d.report.Errorf(name.at, "%v", err)
	}
	return name.text
}

func (f *Fleet) recipientNames(d *document, body *hclsyntax.Body) []string {
	names := d.words(body, "recipients")
	for _, name := range names {
		if _, ok := f.keys[name.text]; !ok && len(*d.report) < maxAppDiagnostics {
			// Cut short, because what people paste here by mistake is a key.
			d.report.Errorf(name.at, "unknown recipient %.15q; name a recipient block: %s", name.text, diag.Suggest(name.text, slices.Collect(maps.Keys(f.keys))))
		}
	}
	return texts(names)
}

func (d *document) proxies(body *hclsyntax.Body) []string {
	addrs := d.words(body, "proxies")
	for _, addr := range addrs {
		host, port, _ := net.SplitHostPort(addr.text)
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 || host == "" || strings.ContainsAny(host, " /@") {
			d.report.Errorf(addr.at, `%q is not the address of a proxy; write HOST:PORT, such as "proxy.example:7400"`, addr.text)
		}
	}
	return texts(addrs)
}

// Recipients returns the public keys of a site, by the name of their recipient.
func (f *Fleet) Recipients(site Site) map[string]string {
	keys := map[string]string{}
	for _, name := range site.recipients {
		keys[name] = f.keys[name]
	}
	return keys
}

// Keys returns, sorted, the public keys of all the sites that sel matches.
func (f *Fleet) Keys(sel schema.Selector) []string {
	var keys []string
	for _, site := range f.Sites {
		if sel.Matches(site.Target) {
			for _, name := range site.recipients {
				keys = append(keys, f.keys[name])
			}
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// recipientOf words a key for a message.
func (f *Fleet) recipientOf(key string) string {
	for _, name := range slices.Sorted(maps.Keys(f.keys)) {
		if f.keys[name] == key {
			return "recipient " + strconv.Quote(name)
		}
	}
	return "a key that " + FleetFile + " does not list"
}
