package lang

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/resound/resound/renderer/internal/diag"
	"github.com/resound/resound/renderer/internal/eval"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/format"
)

const (
	dnsLabel      = `[a-z0-9]([-a-z0-9]*[a-z0-9])?`
	maxLabelBytes = 63
	maxNameBytes  = 253
)

var (
	kubernetesShape = shapeOf("a kubernetes block", []string{"namespace", "name", "mirror", "service_accounts", "workloads"})
	labelPattern    = regexp.MustCompile(`^` + dnsLabel + `$`)
	objectPattern   = regexp.MustCompile(`^` + dnsLabel + `(\.` + dnsLabel + `)*$`)
	dataKeyPattern  = regexp.MustCompile(`^[-._a-zA-Z0-9]{1,253}$`)
	workloadKinds   = []string{"deployment", "statefulset", "daemonset"}
)

// kubernetes comes last, since it checks the rest of the bundle.
func (a *appRun) kubernetes(s *eval.Scope, bundle *schema.Bundle) {
	b, ok := a.block(s, "kubernetes")
	if !ok {
		return
	}
	namespace, set := b.word("namespace")
	if set {
		b.checkNamespace(namespace)
	} else if !b.Mistaken() {
		b.Fail(b.name.at, `kubernetes has no namespace; add one, such as namespace = "shop"`)
	}
	k := &schema.Kubernetes{Namespace: namespace.text, Workloads: b.workloads()}
	bundle.Kubernetes = k
	if v, at := b.value("mirror"); v == nil || !b.Is(v, format.Bool, "mirror", at) || v.Scalar == "true" {
		name, _ := b.word("name")
		k.Name = cmp.Or(name.text, a.name)
		b.checkObjectName(word{k.Name, name.at}, "a ConfigMap; set name to")
	} else if len(k.Workloads) > 0 {
		b.Fail(at, "only a mirrored app has its workloads rolled; remove workloads or mirror")
	}
	if b.Mistaken() {
		return
	}
	k.ServiceAccounts = b.serviceAccounts(k.Namespace)
	if bundle.Mirrored() {
		b.checkKeys(*bundle)
		b.checkConfirmable(*bundle)
	}
}

func (b blockRun) checkNamespace(w word) {
	if !labelPattern.MatchString(w.text) || len(w.text) > maxLabelBytes {
		b.Fail(w.at, "%q cannot name a namespace; use up to %d of a-z, 0-9 and '-', with a letter or digit at each end", w.text, maxLabelBytes)
	}
}

func isObjectName(name string) bool {
	return objectPattern.MatchString(name) && len(name) <= maxNameBytes
}

// checkObjectName's what reads on from "cannot name", and into the rule.
func (b blockRun) checkObjectName(w word, what string) {
	if !isObjectName(w.text) {
		b.Fail(w.at, "%q cannot name %s up to %d of a-z, 0-9, '-' and '.', with a letter or digit at each end of each part", w.text, what, maxNameBytes)
	}
}

func (b blockRun) list(name string) (words []word, set bool) {
	v, at := b.value(name)
	if v == nil || !b.Is(v, format.List, name, at) {
		return nil, v != nil
	}
	for _, item := range v.Items {
		if text, ok := b.Known(item, "an entry of "+name, item.Pos); ok {
			words = append(words, word{text, item.Pos})
		}
	}
	return words, true
}

func (b blockRun) serviceAccounts(home string) (accounts []string) {
	words, set := b.list("service_accounts")
	// No account can be named like an app such as "my_app".
	if !set && isObjectName(b.app.name) {
		return []string{home + "/" + b.app.name}
	}
	for _, w := range words {
		namespace, name, qualified := strings.Cut(w.text, "/")
		if !qualified {
			namespace, name = home, w.text
		}
		b.checkNamespace(word{namespace, w.at})
		b.checkObjectName(word{name, w.at}, "a service account; use")
		accounts = append(accounts, namespace+"/"+name)
	}
	slices.Sort(accounts)
	return slices.Compact(accounts)
}

func (b blockRun) workloads() (workloads []string) {
	words, _ := b.list("workloads")
	for _, w := range words {
		kind, name, qualified := strings.Cut(w.text, "/")
		switch kind = strings.ToLower(kind); {
		case !qualified:
			b.Fail(w.at, "a workload is KIND/NAME; did you mean %q?", "deployment/"+w.text)
		case !slices.Contains(workloadKinds, kind):
			b.Fail(w.at, "unknown kind of workload %q; %s", kind, diag.Suggest(kind, workloadKinds))
		default:
			b.checkObjectName(word{name, w.at}, "a workload; use")
		}
		workloads = append(workloads, kind+"/"+name)
	}
	slices.Sort(workloads)
	return slices.Compact(workloads)
}

func (b blockRun) checkKeys(bundle schema.Bundle) {
	sizes, copies := map[string]int{}, map[string]string{}
	for _, k := range bundle.MirrorKeys() {
		if !dataKeyPattern.MatchString(k.Key) {
			b.Fail(b.name.at, "%q cannot be a key in Kubernetes, which takes up to %d letters, digits, '-', '_' and '.'; rename the file, or set mirror = false", k.Key, maxNameBytes)
		}
		object := "ConfigMap"
		if k.Secret {
			object = "Secret"
		}
		if sizes[object] += k.Size; k.Key != k.File {
			copies[object] = ", counting the copy of " + k.File + " that Spring reads as " + k.Key
		}
	}
	for _, object := range []string{"ConfigMap", "Secret"} {
		if size := sizes[object]; size > schema.MaxObjectBytes {
			b.Fail(b.name.at, "the %s would hold %d bytes%s, and Kubernetes takes 1 MiB; split the app, or set mirror = false", object, size, copies[object])
		}
	}
}

// checkConfirmable warns where green says less of the pods than the app asks for.
func (b blockRun) checkConfirmable(bundle schema.Bundle) {
	warn := func(text string) { b.app.notes.Warnings.Warnf(b.name.at, "%s", text) }
	switch needs := bundle.Needs(); {
	case needs != schema.Written && !bundle.Rolls():
		warn(`the cluster will count as confirmed once its ConfigMap is written, though no pod need have read it; ` +
			`for more, name workloads with strategy = "restart", or use the node agent with mirror = false`)
	case needs == schema.InUse:
		warn(`the cluster will count as confirmed once its workloads have rolled, since resound-kube cannot hear from the app; ` +
			`for more, use the node agent with mirror = false`)
	}
}
