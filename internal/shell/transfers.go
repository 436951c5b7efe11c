package shell

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// isRemote reports whether an operand has the form host:path or scheme://path.
func isRemote(operand string) bool {
	host, _, found := strings.Cut(operand, ":")
	isDrive := len(host) == 1 && 'A' <= host[0] && host[0] <= 'Z'
	return found && !isDrive && !strings.Contains(host, "/")
}

// receive records copies of sources that arrive at a local destination.
func (c *call) receive(sources []string, destination string, action Action) {
	for _, source := range sources {
		name := path.Base(source)
		if isRemote(source) {
			name = path.Base(source[strings.Index(source, ":")+1:])
		}
		contents := strings.HasSuffix(source, "/") && c.name == "rsync" || name == "."
		into := len(sources) > 1 || c.folder(destination) || strings.HasSuffix(destination, "/")
		place := destination
		if !resolved(name) || isGlob(name) {
			name = something
		}
		if into && !contents {
			place += "/" + name
		}
		if contents || c.folder(source) || c.folder(place) {
			c.within(place, action)
		} else if c.name == "rsync" {
			c.replace(place, Overwrite)
		} else {
			c.write(place, Overwrite)
		}
	}
}

func rsync(c *call) {
	o := parseOptions(c.args, "-e --rsh -f --filter --exclude --include --exclude-from --include-from --files-from -T --temp-dir "+
		"--chmod --chown --link-dest --backup-dir --suffix --log-file --port --bwlimit --timeout --rsync-path --max-size --min-size -B -M")
	if len(o.operands) < 2 || o.has("-n --dry-run --list-only") {
		return
	}
	sources, destination := o.operands[:len(o.operands)-1], lastOf(o.operands)
	action := Overwrite
	if o.has("--del*") && !o.has("--delay-updates") || o.has("--delete*") {
		action = Delete
	}
	switch {
	case isRemote(destination):
		c.effect(copied)
	case o.has("-R --relative --files-from"):
		c.within(destination, action)
	default:
		c.receive(sources, destination, action)
	}
	for _, source := range sources {
		if o.has("--remove-source-files") && isRemote(source) {
			c.effect(copied)
		} else if o.has("--remove-source-files") {
			c.within(source, Move)
		}
	}
}

func scp(c *call) {
	switch o := parseOptions(c.args, "-P -i -o -F -J -l -c -S"); {
	case len(o.operands) < 2:
	case isRemote(lastOf(o.operands)) || strings.HasPrefix(lastOf(o.operands), unknown):
		c.effect(copied)
	default:
		c.receive(o.operands[:len(o.operands)-1], lastOf(o.operands), Overwrite)
	}
}

func ssh(c *call) {
	if o := leadingOptions(c.args, "-b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w"); len(o.operands) > 0 && !o.has("-G -N") {
		c.effect(Effect{Kind: "remote", HowToCheck: "look at the state on " + o.operand(0) + " with a read-only command over ssh"})
	}
}

func changesServer(method string) bool { return !oneOf(strings.ToUpper(method), "GET HEAD OPTIONS") }

func curl(c *call) {
	const sends = "-d --data* --json -F --form* -T --upload-file"
	o := parseOptions(c.args, sends+" -X --request -o --output --output-dir -H --header -u --user -A --user-agent -e -b --cookie "+
		"-c --cookie-jar -D --dump-header -m --max-time -w --write-out -x --proxy -K -E -r -C -U -y -Y -z --retry --connect-timeout --cacert")
	if method := o.value("-X --request"); method != "" && changesServer(method) || o.has(sends) && method == "" && !o.has("-G --get") {
		c.effect(network)
	}
	outputs := o.values("-o --output")
	if o.has("-O --remote-name*") {
		for _, url := range o.operands {
			url, _, _ = strings.Cut(url, "?")
			outputs = append(outputs, path.Base(url))
		}
	}
	for _, file := range outputs {
		if dir := o.value("--output-dir"); dir != "" {
			file = dir + "/" + file
		}
		c.writeUnlessDash(file)
	}
	for _, file := range o.values("-c --cookie-jar -D --dump-header") {
		c.writeUnlessDash(file)
	}
}

func (c *call) writeUnlessDash(file string) {
	if file != "-" {
		c.write(file, Overwrite)
	}
}

func wget(c *call) {
	o := parseOptions(c.args, "-O --output-document -o --output-file --method -P -U -T -t -e -i")
	if o.has("--post-data --post-file") || o.has("--method") && changesServer(o.value("--method")) {
		c.effect(network)
	}
	for _, file := range o.values("-O --output-document -o --output-file") {
		c.writeUnlessDash(file)
	}
}

func httpie(c *call) {
	o := parseOptions(c.args, "-a --auth -A -o --output -p --print")
	hasBody := slices.ContainsFunc(after(o.operands, 1), func(item string) bool {
		return strings.Contains(item, "=") && !strings.Contains(item, "==")
	})
	if method := strings.ToUpper(o.operand(0)); oneOf(method, "POST PUT PATCH DELETE") || hasBody && changesServer(method) {
		c.effect(network)
	}
	c.write(o.value("-o --output"), Overwrite)
}

func tar(c *call) {
	const valued = "-f --file -C --directory -T --files-from -X --exclude --strip-components -I --transform"
	args := c.args
	if first := firstOf(args); first != "" && first[0] != '-' && len(first) < maxName {
		// In the old style, the letters come first and their values follow in order.
		rest := args[1:]
		args = nil
		for _, letter := range first {
			args = append(args, "-"+string(letter))
			if oneOf(lastOf(args), valued) {
				args, rest = append(args, firstOf(rest)), after(rest, 1)
			}
		}
		args = append(args, rest...)
	}
	o := parseOptions(args, valued)
	switch {
	case o.has("-c --create"):
		c.writeUnlessDash(o.value("-f --file"))
	case o.has("-r --append -u --update --delete"):
		c.write(o.value("-f --file"), Modify)
	}
	for _, dir := range o.values("-C --directory") {
		c.chdir(dir)
	}
	if o.has("-x --extract --get") && !o.has("-O --to-stdout") {
		c.within(".", Overwrite)
	}
	for _, operand := range o.operands {
		if o.has("--remove-files") {
			c.replace(operand, Delete)
		}
	}
}

func unzip(c *call) {
	if o := parseOptions(c.args, "-d -P"); len(o.operands) > 0 && !o.has("-l -t -p -v -Z -c -n") {
		c.within(cmp.Or(o.value("-d"), "."), Overwrite)
	}
}

func zip(c *call) {
	o := parseOptions(c.args, "-P -x -i")
	archive := o.operand(0)
	if archive == "" || archive == "-" {
		return
	}
	if path.Ext(archive) == "" {
		archive += ".zip"
	}
	c.write(archive, Modify)
	for _, operand := range o.operands[1:] {
		if o.has("-m --move") {
			c.replace(operand, Move)
		}
	}
}

// compressor is gzip or its like, which replaces each file with one of another name.
func compressor(extension string) handler {
	return func(c *call) {
		o := parseOptions(c.args, "-S --suffix -T -o")
		if o.has("-c --stdout -l --list -t --test") {
			return
		}
		for _, file := range o.operands {
			if c.folder(file) {
				c.within(file, Move)
				continue
			}
			if !o.has("-k --keep") && (extension != ".zst" || o.has("--rm")) {
				c.replace(file, Move)
			}
			product := file + extension
			if o.has("-d --decompress") || strings.Contains(c.name, "un") {
				product = strings.TrimSuffix(file, extension)
			}
			c.replace(cmp.Or(o.value("-o"), product), Overwrite)
		}
	}
}
