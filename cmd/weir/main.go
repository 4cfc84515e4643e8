// Command weir runs the Weir log-stream service.
package main

import (
	"os"

	"github.com/weir/weir/internal/cli"
)

func main() { os.Exit(cli.Main()) }
