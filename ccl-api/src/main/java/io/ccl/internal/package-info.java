/**
 * What the API shares with the runtime and the algorithms. It is not for users, and may change in
 * any release.
 */
package io.ccl.internal;
