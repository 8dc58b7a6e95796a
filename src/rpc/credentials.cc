#include "rpc/credentials.h"

#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509.h>
#include <unistd.h>

#include <memory>

#include "absl/strings/escaping.h"

namespace millrace {
namespace {

template <typename T>
std::unique_ptr<T, void (*)(T*)> Own(T* object, void (*destroy)(T*)) {
  return {object, destroy};
}

// It is valid at all times, since the clocks of hosts may disagree.
bool SelfSign(X509* certificate, EVP_PKEY* key) {
  X509_NAME* name = X509_get_subject_name(certificate);
  return X509_NAME_add_entry_by_txt(
             name, "CN", MBSTRING_ASC,
             reinterpret_cast<const uint8_t*>(kCertificateName), -1, -1, 0) &&
         X509_set_issuer_name(certificate, name) &&
         ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1) &&
         ASN1_TIME_set_string_X509(X509_getm_notBefore(certificate),
                                   "19700101000000Z") &&
         ASN1_TIME_set_string_X509(X509_getm_notAfter(certificate),
                                   "99991231235959Z") &&
         X509_set_pubkey(certificate, key) &&
         X509_sign(certificate, key, EVP_sha256());
}

std::string ContentsOf(BIO* memory) {
  char* data = nullptr;
  const size_t size = BIO_get_mem_data(memory, &data);
  return {data, size};
}

}  // namespace

absl::Status MakeSecret(JobAddress& address) {
  char bytes[32];
  if (getentropy(bytes, sizeof(bytes)) != 0) {
    return ErrnoError("make", "the job's secret");
  }
  address.set_secret(absl::BytesToHexString({bytes, sizeof(bytes)}));
  return absl::OkStatus();
}

absl::Status MakeCertificate(JobAddress& address) {
  const auto key = Own(EVP_EC_gen("P-256"), EVP_PKEY_free);
  const auto certificate = Own(X509_new(), X509_free);
  const auto key_pem = Own(BIO_new(BIO_s_mem()), BIO_free_all);
  const auto certificate_pem = Own(BIO_new(BIO_s_mem()), BIO_free_all);
  if (!key || !certificate || !key_pem || !certificate_pem ||
      !SelfSign(certificate.get(), key.get()) ||
      !PEM_write_bio_X509(certificate_pem.get(), certificate.get()) ||
      !PEM_write_bio_PrivateKey(key_pem.get(), key.get(), nullptr, nullptr, 0,
                                nullptr, nullptr)) {
    return WithContext(
        absl::InternalError(ERR_error_string(ERR_get_error(), nullptr)),
        "cannot make the job's certificate");
  }
  address.set_private_key(ContentsOf(key_pem.get()));
  address.set_certificate(ContentsOf(certificate_pem.get()));
  return absl::OkStatus();
}

}  // namespace millrace
