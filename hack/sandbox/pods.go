package sandbox

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strconv"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kiln-operator/kiln/hack/sandbox/simulator"
)

// SetBehavior changes how a pod behaves from now on.
func (s *Sandbox) SetBehavior(ctx context.Context, namespace, pod string, behavior simulator.Behavior) error {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, simulator.BehaviorAnnotation, behavior)
	_, err := s.Client.CoreV1().Pods(namespace).Patch(ctx, pod, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// kubelets runs the simulator inside the process that started the sandbox.
type kubelets struct {
	simulator *simulator.Simulator
	log       *os.File
	// stop returns once the simulator has stopped. It may be called twice.
	stop func()
}

func (k *kubelets) start() {
	// The context's logger gets what the watches have to say.
	ctx, cancel := context.WithCancel(logr.NewContextWithSlogLogger(context.Background(), k.logger()))
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		k.simulator.Run(ctx)
	}()
	k.stop = func() {
		cancel()
		<-stopped
	}
}

func (k *kubelets) logger() *slog.Logger { return slog.New(slog.NewTextHandler(k.log, nil)) }

func (s *Sandbox) startNodes(ctx context.Context, count int) error {
	config := rest.CopyConfig(s.Config)
	config.BearerToken, config.UserAgent, config.ContentType = s.kubeletToken, "kubelet", runtime.ContentTypeProtobuf
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	log, err := os.Create(s.path("simulator.log"))
	if err != nil {
		return err
	}
	s.kubelets = &kubelets{log: log}
	s.kubelets.simulator = simulator.New(client, s.kubelets.logger())
	s.kubelets.start()

	nodes := make([]Node, count)
	for i := range nodes {
		nodes[i].Name = "node-" + strconv.Itoa(i+1)
	}
	return s.AddNodes(ctx, nodes...)
}
