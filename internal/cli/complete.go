package cli

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

const (
	// completionTimeout is how long a key press may wait for the server.
	completionTimeout = time.Second
	maxCompletions    = 1000
)

// scripts hand the line up to the cursor to `ekiden complete`, and offer files if that prints nothing.
var scripts = map[string]string{
	"bash": `_ekiden() {
	local IFS=$'\n'
	COMPREPLY=($(ekiden complete -- "${COMP_LINE:0:COMP_POINT}" 2>/dev/null))
}
complete -o default -F _ekiden ekiden
`,
	"zsh": `#compdef ekiden
_ekiden() {
	local -a found
	found=(${(f)"$(ekiden complete -- "${words[1,CURRENT-1]} $PREFIX" 2>/dev/null)"})
	if (( $#found )); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _ekiden ]]; then _ekiden; else compdef _ekiden ekiden; fi
`,
	"fish": `function __ekiden_complete
	set -l found (ekiden complete -- "$(commandline -cp)" 2>/dev/null)
	string join \n -- $found; or __fish_complete_path (commandline -ct)
end
complete -c ekiden -f -a '(__ekiden_complete)'
`,
}

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (c *completionCommand) Run(t *Terminal) error {
	_, err := io.WriteString(t.Out, scripts[c.Shell])
	return err
}

type completeCommand struct {
	Line   string `arg:""`
	Server `embed:""`
}

func (c *completeCommand) Run(ctx context.Context, parsed *kong.Context, t *Terminal) error {
	// The added letter keeps an empty last word.
	words := strings.Fields(c.Line + "x")
	if len(words) < 2 {
		return nil
	}
	prefix := strings.TrimSuffix(words[len(words)-1], "x")
	for _, word := range c.candidates(ctx, parsed.Model.Node, words[1:len(words)-1], prefix) {
		if word != "" && strings.HasPrefix(word, prefix) {
			fmt.Fprintln(t.Out, word)
		}
	}
	return nil
}

func (c *completeCommand) candidates(ctx context.Context, command *kong.Node, typed []string, prefix string) (words []string) {
	for len(typed) > 0 && len(command.Children) > 0 {
		at := slices.IndexFunc(command.Children, func(child *kong.Node) bool { return child.Name == typed[0] })
		if at < 0 {
			return nil
		}
		command, typed = command.Children[at], typed[1:]
	}
	flags := slices.Concat(command.AllFlags(true)...)
	value := c.awaited(command, flags, typed)
	switch {
	case strings.HasPrefix(prefix, "-"):
		for _, flag := range flags {
			words = append(words, "--"+flag.Name)
		}
	case value == nil:
		for _, child := range command.Children {
			if !child.Hidden {
				words = append(words, child.Name)
			}
		}
	case value.Enum != "":
		return value.EnumSlice()
	case slices.Contains(idTypes, value.Target.Type()):
		return c.ids(ctx, prefix)
	}
	return words
}

var idTypes = []reflect.Type{reflect.TypeFor[serviceID](), reflect.TypeFor[target](), reflect.TypeFor[logTarget]()}

// awaited returns the flag or argument that the next word belongs to, or nil. It takes over the server's flags on the way.
func (c *completeCommand) awaited(command *kong.Node, flags []*kong.Flag, typed []string) *kong.Value {
	settings := map[string]*string{"--url": &c.URL, "--credentials": &c.Credentials, "--ca_file": &c.CAFile}
	position := 0
	for i := 0; i < len(typed); i++ {
		name, value, joined := strings.Cut(typed[i], "=")
		at := slices.IndexFunc(flags, func(flag *kong.Flag) bool { return name == "--"+flag.Name || name == "-"+string(flag.Short) })
		switch {
		case at < 0:
			position++
		case joined || flags[at].IsBool():
		case i+1 == len(typed):
			return flags[at].Value
		default:
			i++
			value = typed[i]
		}
		if setting := settings[name]; setting != nil {
			*setting = strings.Trim(value, `"'`)
		}
	}
	if position < len(command.Positional) {
		return command.Positional[position]
	}
	return nil
}

// ids returns those of apps, pods and their groups, or none if the server is slow or away.
func (c *completeCommand) ids(ctx context.Context, prefix string) (ids []string) {
	client, err := c.connect()
	if err != nil {
		return nil
	}
	defer client.http.CloseIdleConnections()
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	page, _ := client.services(ctx, url.Values{"q": {prefix}}, maxCompletions)
	if page.Total > len(page.Items) {
		// The shell would insert whatever a part of the list has in common.
		return nil
	}
	for _, service := range page.Items {
		// The words go to a shell, so nothing but a well-formed id is passed on.
		for id := service.ID; id != spec.Root && spec.ValidPath(id); id = spec.Parent(id) {
			if prefix == "" || prefix[0] == '/' {
				ids = append(ids, id)
			} else {
				ids = append(ids, id[1:])
			}
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}
