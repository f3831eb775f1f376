package command

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/ekiden-mesos/ekiden/internal/test/manual"
)

// literal finds what a help text cannot mark as code: flags, paths, URLs, variables and labels.
var literal = regexp.MustCompile(`\B--[a-z_]+|\bzk://[^ ,]*\w|\B[~/][\w/.]*[\w/]|\$[A-Z_]+|\bekiden\.[^ ]*[\w*]|\*`)

func markdown(help string) string { return literal.ReplaceAllString(help, "`$0`") }

func commandLine(t *testing.T) *kong.Node {
	t.Helper()
	parsed, err := parse(new(commands), []string{"version"}, new(console))
	if err != nil {
		t.Fatal(err)
	}
	return parsed.Model.Node
}

func flagRow(flag *kong.Flag) string {
	name := "--" + flag.Name
	if flag.HasDefault && !flag.IsBool() {
		name += "=" + flag.Default
	}
	if flag.Tag.Negatable != "" {
		name += "`, `--" + flag.Tag.Negatable
	}
	return manual.Row("`"+name+"`", markdown(flag.Help))
}

func TestTheManualHasTheFlags(t *testing.T) {
	var groups, seen []string
	rows := map[string]string{}
	for _, command := range commandLine(t).Children {
		if command.Name != "serve" && command.Name != "dev" {
			continue
		}
		for _, flag := range command.Flags {
			if slices.Contains(seen, flag.Name) {
				continue
			}
			title := flag.Group.Title
			if rows[title] == "" {
				groups = append(groups, title)
			}
			seen, rows[title] = append(seen, flag.Name), rows[title]+flagRow(flag)
		}
	}
	var text string
	for _, title := range groups {
		text += "\n### " + title + "\n\n" + manual.Head("Flag", "Meaning") + rows[title]
	}
	manual.Generated(t, "../../docs/reference/configuration.md", "flags", text)
}

func commandRows(parent *kong.Node, path string) (rows string) {
	for _, command := range parent.Children {
		if command.Hidden {
			continue
		}
		usage := path + command.Name
		if len(command.Children) > 0 {
			rows += commandRows(command, usage+" ")
			continue
		}
		for _, argument := range command.Positional {
			// `secret set` takes a further argument only to refuse it without quoting it.
			if argument.Name != "none" {
				usage += " " + strings.NewReplacer("<", "", ">", "", " ...", "…").Replace(strings.ToUpper(argument.Summary()))
			}
		}
		rows += manual.Row("`"+usage+"`", markdown(command.Help))
	}
	return rows
}

func TestTheManualHasTheCommands(t *testing.T) {
	manual.Generated(t, "../../docs/reference/cli.md", "commands", "\n"+manual.Head("Command", "Purpose")+commandRows(commandLine(t), ""))
}
