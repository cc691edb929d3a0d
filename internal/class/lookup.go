package class

import api "github.com/kiln-operator/kiln/api/v1alpha1"

// LookUp gathers what Resolve needs for a release: its requirements, and from get each class that it may come to use.
func LookUp(spec *api.BatchReleaseSpec, required []Requirement, get func(name string) (Class, error)) (seen Seen, err error) {
	seen = Seen{Required: required, Classes: map[string]Class{}}
	for _, name := range classNames(spec, required) {
		if seen.Classes[name], err = get(name); err != nil {
			return seen, err
		}
	}
	return seen, nil
}
