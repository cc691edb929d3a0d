package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/kube"
	"github.com/kiln-operator/kiln/internal/cli/manifest"
	"github.com/kiln-operator/kiln/internal/phrase"
)

// readManifests reads the files of -f, which must have one of Kiln's objects among them.
func (e *env) readManifests(files []string) (all manifest.Contents, err error) {
	for _, name := range files {
		contents, err := readFile(e.In, name, manifest.Read)
		if err != nil {
			return all, fmt.Errorf("reading %s: %w", name, err)
		}
		all.Append(contents)
	}
	if all.Empty() {
		return all, fmt.Errorf("%s has no BatchRelease or ReleasePolicy of %s; it has %s",
			strings.Join(files, ", "), api.GroupVersion, cmp.Or(phrase.List(all.Others, 5), "nothing"))
	}
	return all, nil
}

// readFile reads a file of -f, which is standard input for "-".
func readFile[T any](stdin io.Reader, name string, read func(io.Reader) (T, error)) (none T, _ error) {
	if name == "-" {
		return read(stdin)
	}
	file, err := os.Open(name)
	if err != nil {
		return none, errors.Unwrap(err)
	}
	contents, err := read(file)
	return contents, errors.Join(err, file.Close())
}

// clientFor returns a client for the namespace of an object from a file, which may name none.
func (e *env) clientFor(client *kube.Client, what, namespace string) (*kube.Client, error) {
	if namespace != "" && namespace != client.Namespace && e.flags.Changed("namespace") {
		return nil, fmt.Errorf("%s is in namespace %s, but --namespace is %s; drop one of the two", what, namespace, client.Namespace)
	}
	return client.In(cmp.Or(namespace, client.Namespace)), nil
}
