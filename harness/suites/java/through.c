// SPDX-License-Identifier: GPL-2.0
/* A native method that calls back into Java. */
#include <jni.h>

JNIEXPORT void JNICALL Java_Calls_throughNative(JNIEnv *env, jclass calls, jint depth)
{
	jmethodID go = (*env)->GetStaticMethodID(env, calls, "go", "(I)V");

	(*env)->CallStaticVoidMethod(env, calls, go, depth);
}
