package shell

import (
	"slices"
	"strings"
)

// rule is what a tool does when its first operands are these words. Each of words lists alternatives: see oneOf.
type rule struct {
	words []string
	then  handler
}

func on(verbs string, then handler) rule { return rule{strings.Split(verbs, " > "), then} }

// tool is a program with subcommands. The first rule that matches gets the arguments after the subcommand.
func tool(valued string, rules ...rule) handler {
	return func(c *call) {
	rules:
		for _, r := range rules {
			args := c.args
			for _, word := range r.words {
				rest := leadingOptions(args, valued).operands
				if strings.HasPrefix(firstOf(rest), "+") { // cargo +nightly
					rest = rest[1:]
				}
				if !oneOf(firstOf(rest), word) {
					continue rules
				}
				args = after(rest, 1)
			}
			c.args = args
			r.then(c)
			return
		}
	}
}

func nothing(*call) {}

func checks(kind string) handler { return func(c *call) { c.addCheck(kind) } }

// causes is a handler that records an effect, unless the call is only a rehearsal.
func causes(e Effect) handler {
	return func(c *call) {
		if !anyOf(c.args, "--dry-run --dry-run=client --dry-run=server --dry-run=true --dryrun --help --what-if --syntax-check") {
			c.effect(e)
		}
	}
}

func does(kind, howToCheck string) handler { return causes(Effect{Kind: kind, HowToCheck: howToCheck}) }

// with calls then only if one of the flags or words is among the arguments.
func with(words string, then handler) handler {
	return func(c *call) {
		if anyOf(c.args, words) {
			then(c)
		}
	}
}

// unless calls then only if none of the flags or words is among the arguments.
func unless(words string, then handler) handler {
	return func(c *call) {
		if !anyOf(c.args, words) {
			then(c)
		}
	}
}

func both(first, second handler) handler {
	return func(c *call) {
		first(c)
		second(c)
	}
}

// task judges a make target, a package script or a script file by the words of its name.
func (c *call) task(name string) {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune(":-_./", r) })
	switch {
	case anyOf(words, "test tests check verify spec e2e ci coverage") && !anyOf(words, "type types format fmt lint"):
		c.addCheck("test")
	case anyOf(words, "lint vet typecheck check clippy"):
		c.addCheck("lint")
	case anyOf(words, "build compile assemble* all package"):
		c.addCheck("build")
	case anyOf(words, "status list plan generate create make new notes"):
	case anyOf(words, "deploy"):
		causes(deployed)(c)
	case anyOf(words, "publish") || firstOf(words) == "release":
		causes(published)(c)
	case anyOf(words, "migrate") || anyOf(words, "db") && anyOf(words, "push reset drop seed rollback setup"):
		causes(migrated)(c)
	}
}

// taskRunner is make or its like. With no target, it builds.
func taskRunner(valued string) handler {
	return func(c *call) {
		o := parseOptions(c.args, valued)
		if o.has("-n --dry-run --just-print --list") {
			return
		}
		targets := slices.DeleteFunc(o.operands, func(word string) bool {
			return strings.Contains(word, "=") || strings.Trim(word, "0123456789") == ""
		})
		if len(targets) == 0 {
			c.addCheck("build")
		}
		for _, target := range targets {
			if target == "install" {
				target = "build"
			}
			c.task(target)
		}
	}
}

// packageScript is `npm run NAME`, or `yarn NAME`, where NAME may also be an installed program.
func packageScript(c *call) {
	o := leadingOptions(c.args, packageFlags)
	c.task(o.operand(0))
	if name := o.operand(0); c.name != "npm" && programs()[name] != nil && name != "install" {
		c.exec(o.operands)
	}
}

const packageFlags = "--prefix -C --dir --cwd -w --workspace --filter -F --registry"

func packageManager(c *call) {
	tool(packageFlags,
		on("publish unpublish deprecate", does("publish", "`npm view PACKAGE versions`")),
		on("npm > publish", does("publish", "`npm view PACKAGE versions`")),
		on("t test", checks("test")),
		on("exec dlx x", packageRunner),
		on("workspace > *", packageScript),
		on("run run-script", packageScript),
		on("ci install i add remove rm uninstall link update patch", nothing),
		rule{then: packageScript},
	)(c)
}

// packageRunner is npx or its like, where the program's name may carry a version.
func packageRunner(c *call) {
	o := leadingOptions(c.args, "-p --package -c --call --from --with")
	if line := o.value("-c --call"); line != "" {
		c.shellText(line, nil)
	} else if name := o.operand(0); name != "" {
		version := strings.LastIndex(name, "@")
		if version > 0 {
			name = name[:version]
		}
		c.exec(append([]string{name}, o.operands[1:]...))
	}
}

// cloud is a provider's command line. It has too many verbs to list, so all count but those that read.
func cloud(c *call) {
	o := parseOptions(c.args, "--profile --region --project --output --query --subscription --endpoint-url -o -g -n")
	verbs := o.operands[:min(4, len(o.operands))]
	const reads = "list* describe* get* show* ls cat du stat head* read tail logs log status info version help whoami wait " +
		"query scan search* filter* lookup* validate* presign print* view login logout auth config configure init dev start link pull synth diff"
	switch {
	case len(verbs) == 0, anyOf(verbs, reads) && !anyOf(verbs, "instances vm webapp set delete") || anyOf(verbs, "list describe show config"):
	case anyOf(verbs, "cp sync rsync copy") && !isRemote(lastOf(o.operands)) && slices.ContainsFunc(o.operands, isRemote):
		source := o.operands[slices.IndexFunc(o.operands, isRemote)]
		if anyOf(verbs, "sync rsync") || o.has("-r --recursive") {
			c.within(lastOf(o.operands), Overwrite)
		} else {
			c.receive([]string{source}, lastOf(o.operands), Overwrite)
		}
	case anyOf(verbs, "deploy up"):
		causes(deployed)(c)
	default:
		does("cloud", "use the matching describe, list or get command of "+c.name)(c)
	}
}

func vercel(c *call) {
	if verb := parseOptions(c.args, "-t --token --scope").operand(0); verb == "" {
		causes(deployed)(c)
	} else if verb != "build" {
		cloud(c)
	}
}

func forgeAPI(c *call) {
	const fields = "-f -F --field --raw-field --input"
	o := parseOptions(c.args, fields+" -X --method -H -q --jq")
	sends := o.has(fields) && (o.operand(0) != "graphql" || strings.Contains(strings.Join(c.args, " "), "mutation"))
	if method := o.value("-X --method"); method != "" && changesServer(method) || method == "" && sends {
		c.effect(Effect{Kind: "forge", HowToCheck: "read the same resource with `" + c.name + " api`"})
	}
}
