// Package upgrade takes a region from storage format 1 to format 2.
//
//	wait.go      a new gateway serves nothing while one of format 1 is alive
//	switch.go    locks format 1 out, and then imports; it can be killed at any step and run again
//	import.go    hands the partitions' ends and the checkpoints to the engine, for a switch or a restore
//	cleanup.go   deletes the old streams once the engine has copied them
//	control.go   the control store's own version
//
// Waiting is only a courtesy. What keeps old and new from both writing is the order of the switch's steps.
package upgrade
