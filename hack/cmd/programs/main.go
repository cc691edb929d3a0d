// Command programs installs and finds what the slow suites need and Go cannot build.
//
//	programs install             installs what is missing
//	programs control-plane 1.30  prints the directory of that Kubernetes' servers
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/kiln-operator/kiln/hack/programs"
	"github.com/kiln-operator/kiln/hack/toolchain"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(args []string) error {
	switch {
	case len(args) == 1 && args[0] == "install":
		return programs.Install(context.Background())
	case len(args) == 2 && args[0] == "control-plane":
		server, err := programs.Kubernetes(args[1], toolchain.APIServer)
		if err != nil {
			return err
		}
		if err := programs.Require(server); err != nil {
			return err
		}
		fmt.Println(filepath.Dir(server.Path))
		return nil
	}
	return errors.New("usage: programs install | programs control-plane VERSION")
}
