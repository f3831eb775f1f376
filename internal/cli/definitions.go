package cli

import "io"

// ReadDefinitions reads a file as apply does, and returns its apps, pods and groups as a JSON list.
func ReadDefinitions(name string, stdin io.Reader) ([]byte, error) {
	text, err := readText(name, stdin)
	if err != nil {
		return nil, err
	}
	found, err := splitFile(name, text)
	if err != nil {
		return nil, err
	}
	return joinDefinitions(found), nil
}
