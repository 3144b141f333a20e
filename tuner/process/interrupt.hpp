#pragma once

namespace autotune {

/// From now on SIGINT and SIGTERM only ask the run to stop, so that it can keep its results. A later one ends it.
void catch_interrupts();

/// Throws an Interrupted failure if the run has been asked to stop.
void throw_if_interrupted();

}  // namespace autotune
