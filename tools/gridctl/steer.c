/* The commands that change one job's state. They differ only in their words. */
#include "commands.h"

int pause_main(int argc, char **argv)
{
    return common_steer("gridctl pause",
                        "Stops a job at a checkpoint and frees its machines. Returns once it has stopped.",
                        COMMAND_PAUSE, argc, argv);
}

int resume_main(int argc, char **argv)
{
    return common_steer("gridctl resume", "Lets a paused job carry on from its checkpoint.", COMMAND_RESUME,
                        argc, argv);
}

int cancel_main(int argc, char **argv)
{
    return common_steer("gridctl cancel", "Ends a job before its last step.", COMMAND_CANCEL, argc, argv);
}

int forget_main(int argc, char **argv)
{
    return common_steer(
        "gridctl forget",
        "Deletes a job from the grid, with its checkpoints and any results that were not fetched.",
        COMMAND_FORGET, argc, argv);
}
