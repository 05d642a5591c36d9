// Answers `OP JSON` lines through the Kotlin binding.

package driver

import uniffi.parley.Engine

fun main() = Engine().use { engine ->
    System.out.bufferedWriter().use { output ->
        // Not readLine(), which also ends a line at a carriage return.
        for (line in System.`in`.readBytes().decodeToString().removeSuffix("\n").split('\n')) {
            output.write(engine.call(line.substringBefore(' '), line.substringAfter(' ')) + "\n")
        }
    }
}
