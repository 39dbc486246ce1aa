// Package kubeapi is what resound-kube and the SDK's Kubernetes source share:
// the way to the API server, and the marks on what is mirrored. It uses the
// dynamic client, since the typed ones link every API group.
package kubeapi

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Timeout bounds every call but a watch.
const Timeout = 20 * time.Second

// The annotations on a mirrored ConfigMap and its Secret.
const (
	// MarkApp and MarkTarget say whose the object is.
	MarkApp    = "resound/app"
	MarkTarget = "resound/target"
	// MarkFormat is the version of this layout.
	MarkFormat  = "resound/format"
	MarkVersion = "resound/version"
	// MarkSerial is that of the stack that was last written from.
	MarkSerial = "resound/serial"
	// MarkSecret is "true" where a Secret of the same name and version goes with a ConfigMap.
	MarkSecret = "resound/secret"
	// MarkStrategy and MarkJitter are the reload block's.
	MarkStrategy = "resound/strategy"
	MarkJitter   = "resound/jitter"
	// MarkRolled is "true" where resound-kube restarts the pods itself.
	MarkRolled = "resound/rolled"
	// MarkRestart rises with each restart that an operator orders.
	MarkRestart = "resound/restart"
)

// Format is the value of MarkFormat.
const Format = 1

// The two kinds of object that hold config.
var (
	ConfigMaps = schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}
	Secrets    = schema.GroupVersionResource{Version: "v1", Resource: "secrets"}
)

// Dial returns at once, with the caller's own namespace. Without a kubeconfig it
// uses the pod's account. It never looks for a default file, since that may
// name any cluster.
func Dial(kubeconfig string) (_ dynamic.Interface, namespace string, err error) {
	config, namespace, err := load(kubeconfig)
	if err != nil {
		return nil, "", err
	}
	config.QPS, config.Burst = 100, 200
	client, err := dynamic.NewForConfig(config)
	return client, namespace, err
}

func load(kubeconfig string) (config *rest.Config, namespace string, err error) {
	if kubeconfig == "" {
		if config, err = rest.InClusterConfig(); err != nil {
			return nil, "", fmt.Errorf("outside a pod, give a kubeconfig: %w", err)
		}
		own, err := os.ReadFile("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
		return config, strings.TrimSpace(string(own)), err
	}
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}).Load()
	if err == nil {
		direct := clientcmd.NewNonInteractiveClientConfig(*file, "", &clientcmd.ConfigOverrides{}, nil)
		var namespaceErr error
		config, err = direct.ClientConfig()
		namespace, _, namespaceErr = direct.Namespace()
		err = cmp.Or(err, namespaceErr)
	}
	if err != nil {
		return nil, "", fmt.Errorf("kubeconfig %s: %w", kubeconfig, err)
	}
	return config, namespace, nil
}

// An Object is a ConfigMap or a Secret.
type Object struct {
	metav1.ObjectMeta
	Data map[string][]byte
}

// Decode takes either kind.
func Decode(u *unstructured.Unstructured) (*Object, error) {
	var both struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Text     map[string]string `json:"data"`
		Binary   map[string][]byte `json:"binaryData"`
	}
	fields := u.Object
	if u.GetKind() == "Secret" {
		fields = map[string]any{"metadata": fields["metadata"], "binaryData": fields["data"]}
	}
	if runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &both) != nil {
		// Not wrapped: it may quote a value.
		return nil, fmt.Errorf("the %s %s/%s is malformed", u.GetKind(), u.GetNamespace(), u.GetName())
	}
	o := &Object{both.Metadata, map[string][]byte{}}
	maps.Copy(o.Data, both.Binary)
	for key, text := range both.Text {
		o.Data[key] = []byte(text)
	}
	return o, nil
}
