package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"strings"

	"github.com/kiln-operator/kiln/hack/toolchain"
)

// Command prepares a client program, such as kubectl or helm, to act as the sandbox's administrator
// and to keep away from the user's own configuration.
func (s *Sandbox) Command(ctx context.Context, path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = append(cmd.Environ(), "KUBECONFIG="+s.Kubeconfig(), "KUBECACHEDIR="+s.path("kubectl-cache"), "KUBERC=off",
		"HELM_CACHE_HOME="+s.path("helm"), "HELM_CONFIG_HOME="+s.path("helm"), "HELM_DATA_HOME="+s.path("helm"),
		"HELM_KUBEAPISERVER=", "HELM_KUBECONTEXT=", "HELM_KUBETOKEN=", "HELM_NAMESPACE=")
	return cmd
}

// Kubectl runs the real kubectl and returns its standard output. The error quotes its standard error.
func (s *Sandbox) Kubectl(ctx context.Context, args ...string) (string, error) {
	return s.KubectlWithInput(ctx, "", args...)
}

// KubectlWithInput is Kubectl with a standard input.
func (s *Sandbox) KubectlWithInput(ctx context.Context, input string, args ...string) (string, error) {
	path, err := Program(ctx, s.controlPlane, toolchain.Kubectl)
	if err != nil {
		return "", err
	}
	cmd := s.Command(ctx, path, args...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(out), err
}

// Helm runs the real Helm, and returns all that the person running it sees. The error quotes that too.
func (s *Sandbox) Helm(ctx context.Context, args ...string) (string, error) {
	path, err := toolchain.Path(ctx, toolchain.Helm)
	if err != nil {
		return "", err
	}
	out, err := s.Command(ctx, path, args...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("helm %s: %w\n%s", args[0], err, out)
	}
	return string(out), err
}

// ApplyCRDs applies a kustomize directory of CustomResourceDefinitions and waits until they are served.
func (s *Sandbox) ApplyCRDs(ctx context.Context, dir string) error {
	names, err := s.Kubectl(ctx, "apply", "-k", dir, "-o", "name")
	if err != nil {
		return err
	}
	var crds []string
	for name := range strings.FieldsSeq(names) {
		if name, ok := strings.CutPrefix(name, "customresourcedefinition.apiextensions.k8s.io/"); ok {
			crds = append(crds, name)
		}
	}
	return s.awaitCRDs(ctx, crds)
}
