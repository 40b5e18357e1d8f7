// The HTTP statuses that have a meaning of their own for loggia.

/** The workspace's server does not offer this route or filter, so asking again cannot help. */
export const NOT_IMPLEMENTED = 501;
